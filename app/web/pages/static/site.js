// Countdowns, form submission and live updates. Every form also works without this script.
"use strict";

const RESUBMIT_DELAY_MS = 5_000;
const MIN_FLASH_DURATION_MS = 8_000;
const SCROLL_POSITION_KEY = "scrollPosition";
// The client's clock may be wrong, so countdowns use the server's.
const clockOffsetMs = Date.parse(document.documentElement.dataset.serverTime) - Date.now();
// The browser's own variant of the page's language, such as en-GB, if it has one.
const pageLocale = navigator.languages.find((name) => name.split("-")[0] === document.documentElement.lang)
  ?? document.documentElement.lang;
const localTimeFormat = new Intl.DateTimeFormat(pageLocale, {
  day: "numeric", month: "short", hour: "2-digit", minute: "2-digit",
});

const selectElements = (selector, root = document) => [...root.querySelectorAll(selector)];
const isInputEdited = (input) => {
  if (input.options) return input.selectedIndex > -1 && input.selectedIndex !== getDefaultOptionIndex(input);
  return input.checked !== input.defaultChecked || (!input.matches("[type=checkbox], [type=radio]") && input.value !== input.defaultValue);
};
const getDefaultOptionIndex = (select) => Math.max(0, [...select.options].findIndex((option) => option.defaultSelected));
const isPageVisible = () => document.visibilityState === "visible";

// Convert new <time> elements to the local time zone, and update every countdown.
function updateTimes() {
  for (const time of selectElements("time:not([title])")) {
    time.title = time.dateTime;
    time.textContent = localTimeFormat.format(new Date(time.dateTime));
  }
  for (const countdown of selectElements("[data-deadline]")) {
    const remainingMs = Date.parse(countdown.dataset.deadline) - Date.now() - clockOffsetMs;
    const seconds = Math.max(0, Math.round(remainingMs / 1000));
    countdown.textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  }
}

function hasPendingInput(region) {
  return region.querySelector(":is(input, textarea, select):focus, form[data-submitted], [data-restored]")
    || selectElements("input, textarea, select", region).some(isInputEdited);
}

function copyDetailsState(region, newRegion) {
  const newDetails = selectElements("details", newRegion);
  for (const [index, details] of selectElements("details", region).entries()) {
    if (details.open && newDetails[index]) newDetails[index].open = true;
  }
}

// Give each new flash message a button that closes it.
function addCloseButtons() {
  for (const flash of selectElements(".flash:not([data-shown-at])")) {
    flash.dataset.shownAt = Date.now();
    const button = Object.assign(document.createElement("button"), { type: "button", className: "close" });
    button.ariaLabel = document.querySelector("main").dataset.closeLabel;
    button.addEventListener("click", () => flash.remove());
    flash.prepend(button);
  }
}

// Remove the flash messages, which may contradict a refreshed page, once they could have been read.
// A secret cannot be shown again, and the error of a rejected form is needed to correct it.
function expireFlashes() {
  if (document.querySelector("[data-rejected] :is([aria-invalid], [data-restored])")) return;
  for (const flash of selectElements(".flash:not(:has(.secret))")) {
    setTimeout(() => flash.remove(), Number(flash.dataset.shownAt) + MIN_FLASH_DURATION_MS - Date.now());
  }
}

// On a narrow screen, the row of tabs scrolls.
function centerCurrentTab() {
  const tab = document.querySelector(".tabs [aria-current]");
  tab?.parentElement.scrollTo({ left: tab.offsetLeft - (innerWidth - tab.offsetWidth) / 2 });
}

function showRejectedForm() {
  const form = document.querySelector("form[data-rejected]");
  const input = form?.querySelector("[aria-invalid]");
  const target = input ?? form?.querySelector("[data-changed], [data-restored]") ?? form;
  target?.scrollIntoView({ block: "center" });
  input?.focus({ preventScroll: true });
}

// Fetch `url`, and replace each data-live element whose data-version differs in the response.
async function refreshLiveRegions(url) {
  const response = await fetch(url, { headers: { "X-Live": "1" } });
  if (!response.ok) return;
  const newDocument = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const region of selectElements("[data-live]")) {
    const newRegion = newDocument.getElementById(region.id);
    const hasChanged = newRegion && newRegion.dataset.version !== region.dataset.version;
    if (hasChanged && !hasPendingInput(region)) {
      const hadFocus = region.contains(document.activeElement);
      copyDetailsState(region, newRegion);
      if (region.closest("main")) expireFlashes();
      region.replaceWith(newRegion);
      if (hadFocus) newRegion.querySelector("button, a")?.focus({ preventScroll: true });
    }
  }
  updateTimes();
}

// Refresh at the shortest data-poll-seconds on the page, until no element has that attribute.
async function pollLiveRegions() {
  const regions = selectElements("[data-live][data-poll-seconds]");
  if (!regions.length) return;
  const intervalSeconds = Math.min(...regions.map((region) => Number(region.dataset.pollSeconds)));
  await new Promise((resolve) => setTimeout(resolve, intervalSeconds * 1000));
  if (isPageVisible()) {
    const urls = new Set(regions.map((region) => region.dataset.live || location.href));
    await Promise.allSettled([...urls].map(refreshLiveRegions));
  }
  pollLiveRegions();
}

// For a POST form: ask for confirmation, block a double submission, and save the scroll position.
function handleSubmit(event) {
  const form = event.target;
  if (form.method !== "post" || event.defaultPrevented) return;
  const { submitted, confirmation } = form.dataset;
  if (submitted || (confirmation && !confirm(confirmation))) {
    event.preventDefault();
    return;
  }
  form.dataset.submitted = "true";
  setTimeout(() => delete form.dataset.submitted, RESUBMIT_DELAY_MS);
  sessionStorage.setItem(SCROLL_POSITION_KEY, JSON.stringify({ url: location.href, scrollY }));
}

// Restore the scroll position if a form has redirected back to its own page.
function restoreScrollPosition() {
  const position = JSON.parse(sessionStorage.getItem(SCROLL_POSITION_KEY));
  sessionStorage.removeItem(SCROLL_POSITION_KEY);
  if (position?.url === location.href) scrollTo(0, position.scrollY);
}

document.addEventListener("submit", handleSubmit);
new MutationObserver(addCloseButtons).observe(document.querySelector("main"), { childList: true });
addCloseButtons();
restoreScrollPosition();
showRejectedForm();
centerCurrentTab();
updateTimes();
setInterval(updateTimes, 1000);
pollLiveRegions();
