// In a form with a disabled default button, Enter moves to the next quantity and never submits.
// After the last quantity, the focus leaves the form, so that a repeated Enter cannot press its button.

const isSteppedQuantity = (input) => input.matches("form:has([type=submit]:disabled[hidden]) .quantity");

document.addEventListener("focusin", ({ target }) => {
  if (isSteppedQuantity(target)) target.select();
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !isSteppedQuantity(event.target)) return;
  event.preventDefault();
  const inputs = [...event.target.form.querySelectorAll(".quantity")].filter((input) => input.checkVisibility());
  const nextInput = inputs[inputs.indexOf(event.target) + 1];
  if (nextInput) nextInput.focus();
  else event.target.blur();
});
