// Fills in a row of a form from a GS1 barcode.
//
// A row is an element with data-barcode-row, or else the <tr> or <form> around an input named `sku`.
// Its fields are the inputs named `sku`, `lot`, `expires_on` and `quantity`, with any `:suffix`, or
// marked with data-barcode-field. A row can also fix a value in data-sku or data-lot.

const GROUP_SEPARATOR = "\x1d";
const quantityFormat = new Intl.NumberFormat(document.documentElement.lang, {
  maximumFractionDigits: 6, useGrouping: false,
});
// The rows whose quantities come from barcodes, and are therefore added to instead of replaced.
const scannedRows = new WeakSet();
// Barcodes are applied in the order of scanning, whatever the order of the responses.
let lastScan = Promise.resolve();

// Return the translated text `key`, with `parameters` in its fields.
function formatText(key, parameters = {}) {
  const texts = JSON.parse(document.querySelector(".barcode").dataset.texts);
  return texts[key].replace(/\{(\w+)\}/g, (_field, name) => parameters[name]);
}

function findField(row, name) {
  return row.querySelector(`[data-barcode-field="${name}"]`)
    ?? row.querySelector(`:is([name="${name}"], [name^="${name}:"]):not([data-barcode-field])`);
}

function getFieldValue(row, name) {
  return (row.dataset[name] ?? findField(row, name)?.value ?? "").trim().toLowerCase();
}

function setFieldValue(row, name, value) {
  const field = findField(row, name);
  if (field && value !== null) field.value = value;
}

function listRows(form) {
  const markedRows = [...form.querySelectorAll("[data-barcode-row]")];
  if (markedRows.length) return markedRows;
  return [...form.querySelectorAll('[name="sku"]')].map((input) => input.closest("tr, form"));
}

function copyRow(row) {
  const copy = row.cloneNode(true);
  for (const name of ["lot", "expires_on", "quantity"]) setFieldValue(copy, name, "");
  for (const checkbox of copy.querySelectorAll("[type=checkbox]")) checkbox.checked = false;
  row.after(copy);
  return copy;
}

// Return the row for the lot of `barcode`, among `productRows` or else the unused `blankRows`.
function selectRow(productRows, blankRows, barcode, canAddRows) {
  const rows = [...productRows, ...blankRows];
  if (!rows.length) throw new Error(formatText("unlistedProduct", barcode));
  if (!rows.some((row) => "lot" in row.dataset || findField(row, "lot"))) return rows[0];
  const lot = barcode.lot?.toLowerCase() ?? "";
  const row = rows.find((candidate) => getFieldValue(candidate, "lot") === lot)
    ?? rows.find((candidate) => !getFieldValue(candidate, "lot"));
  if (row) return row;
  if (!lot) throw new Error(formatText("missingLot", barcode));
  if (canAddRows) return copyRow(productRows.at(-1));
  const hasEditableLot = rows.some((candidate) => !("lot" in candidate.dataset));
  throw new Error(formatText(hasEditableLot ? "otherLot" : "unusableLot", barcode));
}

// Add `quantity` to `row`. A product's first scan discards the quantities that the page proposed.
function addQuantity(row, productRows, quantity) {
  for (const proposedRow of [row, ...productRows].filter((other) => !scannedRows.has(other))) {
    const field = findField(proposedRow, "quantity");
    if (field && (proposedRow === row || field.value === field.defaultValue)) field.value = "";
  }
  const total = Number(getFieldValue(row, "quantity").replace(",", ".")) + Number(quantity);
  if (Number.isNaN(total)) throw new Error(formatText("invalidQuantity"));
  setFieldValue(row, "quantity", quantityFormat.format(total));
  scannedRows.add(row);
}

// Fill in the form around `input` from `barcode`, and return a description of the result.
function applyBarcode(input, barcode) {
  const rows = listRows(input.closest("form"));
  const productRows = rows.filter((row) => getFieldValue(row, "sku") === barcode.sku.toLowerCase());
  const blankRows = rows.filter((row) => !getFieldValue(row, "sku"));
  const acceptsAnyProduct = rows.some((row) => findField(row, "sku")?.type === "text");
  if (acceptsAnyProduct && !productRows.length && !blankRows.length) {
    throw new Error(formatText("noBlankRow", barcode));
  }
  const row = selectRow(productRows, blankRows, barcode, "canAddRows" in input.dataset);
  if (blankRows.includes(row)) setFieldValue(row, "sku", barcode.sku);
  setFieldValue(row, "lot", barcode.lot);
  setFieldValue(row, "expires_on", barcode.expires_on);
  row.closest("details")?.setAttribute("open", "");
  const product = barcode.lot ? formatText("productWithLot", barcode) : barcode.name;
  if (barcode.quantity === null) return formatText("missingQuantity", { product });
  addQuantity(row, productRows, barcode.quantity);
  const quantity = quantityFormat.format(barcode.quantity);
  return formatText("added", { product, quantity, unit: barcode.unit, total: getFieldValue(row, "quantity") });
}

async function fetchBarcode(text) {
  const response = await fetch(`/ops/barcode?${new URLSearchParams({ text })}`, { headers: { "X-Live": "1" } })
    .catch(() => null);
  if (!response?.headers.get("Content-Type")?.includes("json")) {
    throw new Error(formatText("lookupFailed"));
  }
  const body = await response.json();
  if (!response.ok) throw new Error(body.detail);
  return body;
}

async function processBarcode(input, text) {
  const message = document.createElement("p");
  try {
    message.textContent = applyBarcode(input, await fetchBarcode(text));
    message.className = "notice success";
    input.dispatchEvent(new Event("barcodeapplied", { bubbles: true }));
  } catch (error) {
    message.textContent = error.message;
    message.className = "notice error";
  }
  // An error stays through later scans, because the user of a scanner may not be looking.
  const status = input.closest(".barcode").querySelector("[role=status]");
  for (const previous of [...status.children]) {
    if (previous.matches(".success") || previous.textContent === message.textContent) previous.remove();
  }
  status.append(message);
}

// A refused form keeps its scanned values only if they fit in the cookie, so unused lots are omitted.
document.addEventListener("formdata", ({ target, formData }) => {
  for (const input of target.querySelectorAll("[data-omit-if-empty]")) {
    if (!input.value) formData.delete(input.name);
  }
}, true);

document.addEventListener("keydown", (event) => {
  const input = event.target;
  if (!input.matches("[data-barcode-input]")) return;
  // A scanner that emulates a keyboard sends FNC1 as Ctrl+], which a text input would discard.
  if (event.ctrlKey && !event.altKey && (event.key === "]" || event.code === "BracketRight")) {
    event.preventDefault();
    input.setRangeText(GROUP_SEPARATOR, input.selectionStart, input.selectionEnd, "end");
  } else if (event.key === "Enter") {
    event.preventDefault();
    const text = input.value;
    input.value = "";
    if (text.trim()) lastScan = lastScan.then(() => processBarcode(input, text));
  }
});
