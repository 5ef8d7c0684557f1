// Adds rows to the line tables of purchase orders, and fills in outstanding quantities.

const form = document.querySelector("[data-line-table]").closest("form");
const listInputs = (root) => [...root.querySelectorAll("tbody input:not([type=hidden], [type=checkbox])")];

function addBlankCopy(row) {
  const copy = row.cloneNode(true);
  row.after(copy);
  for (const input of listInputs(copy)) input.value = "";
  for (const checkbox of copy.querySelectorAll("[type=checkbox]")) checkbox.checked = false;
  listInputs(copy)[0].focus();
}

function fillOutstandingQuantities() {
  for (const inputs of Map.groupBy(form.querySelectorAll("[data-outstanding]"), (input) => input.name).values()) {
    if (inputs.every((input) => !input.value)) inputs[0].value = inputs[0].dataset.outstanding;
  }
}

form.addEventListener("click", ({ target }) => {
  if (target.matches("[data-add-row]")) addBlankCopy(target.closest("tr") ?? form.querySelector("tbody tr:last-child"));
  if (target.matches("[data-fill-outstanding]")) fillOutstandingQuantities();
});
// Enter in a row moves to the next input, instead of submitting a form that is half filled in.
form.addEventListener("keydown", (event) => {
  const inputs = event.key === "Enter" ? listInputs(form) : [];
  if (!inputs.includes(event.target)) return;
  event.preventDefault();
  inputs[inputs.indexOf(event.target) + 1]?.focus();
});
