// The picking form: each line shows what a short pick leaves.

const QUANTITY_DECIMAL_PLACES = 6;
const quantityFormat = new Intl.NumberFormat(pageLocale, { maximumFractionDigits: QUANTITY_DECIMAL_PLACES, useGrouping: false });
const form = document.getElementById("picking-form");
const lines = [...form.querySelectorAll("[data-allocated]")];
const getCloseCheckbox = (line) => line.querySelector("[type=checkbox]");
const roundQuantity = (quantity) => Number(quantity.toFixed(QUANTITY_DECIMAL_PLACES));
// The checkboxes that the picker has set, which a later change of weight must not override.
const chosenCheckboxes = new WeakSet();

// Return the allocated quantity of `line` that is not picked, or NaN if an input is not a number.
function calculateRemainder(line) {
  const quantities = [...line.querySelectorAll(".quantity")].map((input) => Number(input.value.replace(",", ".")));
  return roundQuantity(quantities.reduce((rest, quantity) => rest - quantity, Number(line.dataset.allocated)));
}

function showRemainder(line) {
  const remainder = calculateRemainder(line);
  const output = line.querySelector("[data-remainder]");
  const text = getCloseCheckbox(line).checked ? output.dataset.closedText : output.dataset.openText;
  output.textContent = remainder > 0 ? text.replace("{quantity}", quantityFormat.format(remainder)) : "";
}

// Propose to close a line whose weight is within its tolerance, so that no fraction stays open.
function updateLine(line) {
  const checkbox = getCloseCheckbox(line);
  const remainder = calculateRemainder(line);
  const tolerance = roundQuantity(line.dataset.allocated * line.dataset.tolerance);
  const mayLackPack = remainder >= (line.dataset.packQuantity ?? Infinity) / 2;
  if (!chosenCheckboxes.has(checkbox)) checkbox.checked = remainder > 0 && remainder <= tolerance && !mayLackPack;
  showRemainder(line);
}

form.addEventListener("input", ({ target }) => {
  if (target.type === "checkbox") chosenCheckboxes.add(target);
  const line = target.closest("[data-allocated]");
  if (line) updateLine(line);
});
form.addEventListener("barcodeapplied", () => lines.forEach(updateLine));

for (const line of lines) {
  if (getCloseCheckbox(line).checked) chosenCheckboxes.add(getCloseCheckbox(line));
  showRemainder(line);
}
