// Opens the print dialog from a button with data-print, which a live update may replace.
document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-print]")) print();
});
