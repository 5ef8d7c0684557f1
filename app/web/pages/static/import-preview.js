// The apply form sends the options that were previewed, so it is disabled once one is changed.
document.querySelector("#preview-options").addEventListener("change", () => {
  for (const button of document.querySelectorAll("#apply-upload button")) button.disabled = true;
  for (const notice of document.querySelectorAll("[data-stale-notice]")) notice.hidden = false;
});
