// The shop's cart: heartbeats, changes without a reload, and the checkout form.
// It uses the functions of site.js. Every form also works without this script.
"use strict";

const KEEPALIVE_INTERVAL_MS = 60_000;
const KEEPALIVE_CHECK_INTERVAL_MS = 5_000;
// It is in localStorage, so that loading a page does not restart the interval.
const KEEPALIVE_TIME_KEY = "keepaliveTime";
const CART_INPUT_SELECTOR = ".quantity, .pack, #delivery-date";

// Submissions are sent one at a time, because each may set the session cookie.
let lastSubmission = Promise.resolve();
// Activity does not repeat a renewal that has left a line lapsed.
let hasRenewalFailed = false;

const isInputUnsaved = (input) => isInputEdited(input) || "restored" in input.dataset;
const getRegion = (element) => element.closest("[data-live]");

// Serialize `form` with a new nonce, since one form may be sent many times.
function serializeForm(form, submitter) {
  form.elements.nonce.value = crypto.getRandomValues(new Uint32Array(4)).join("");
  return new URLSearchParams(new FormData(form, submitter));
}

async function sendKeepalive() {
  const form = document.getElementById("keepalive");
  if (!form || !isPageVisible()) return;
  localStorage.setItem(KEEPALIVE_TIME_KEY, Date.now());
  await fetch(form.action, { method: "POST", body: serializeForm(form), redirect: "manual" });
  await refreshLiveRegions("/cart");
}

function sendKeepaliveIfDue() {
  const elapsedMs = Date.now() - localStorage.getItem(KEEPALIVE_TIME_KEY);
  // A request that fails is repeated after the next interval.
  if (Math.abs(elapsedMs) >= KEEPALIVE_INTERVAL_MS) sendKeepalive().catch(console.warn);
}

// Only the shopper's activity calls this. A timer would let an idle tab hold stock past the cap.
async function renewLapsedHolds() {
  const form = document.getElementById("restore");
  const isAllowed = document.querySelector("[data-renews-holds]") && isPageVisible();
  if (!form || !isAllowed || hasRenewalFailed || form.dataset.submitted) return;
  await enqueueSubmission(form);
  hasRenewalFailed = Boolean(document.getElementById("restore"));
}

// Return a function that finds the counterpart of `control` after its region has been replaced.
function buildControlLocator(control) {
  const regionId = getRegion(control)?.id;
  const listControls = () => selectElements("input:not([type=hidden]), select, button", document.getElementById(regionId));
  if (!regionId) return () => control;
  const index = listControls().indexOf(control);
  return () => {
    if (!document.getElementById(regionId)) return undefined;
    const controls = listControls();
    return control.matches("button") ? controls[index] : controls.find(({ name }) => name === control.name);
  };
}

// Show `newDocument`, the response to `body` of `form`. Keep other edits, the focus and the view.
function showResponse(newDocument, form, body) {
  const edits = selectElements(CART_INPUT_SELECTOR)
    .filter((input) => isInputUnsaved(input) && !(input.form === form && body.get(input.name) === input.value))
    .map((input) => [buildControlLocator(input), input.value]);
  const locateFocus = buildControlLocator(document.activeElement);
  const formRegionId = getRegion(form).id;
  const getTop = () => document.getElementById(formRegionId)?.getBoundingClientRect().top;
  const [previousTop, wasScrolled] = [getTop(), scrollY > 0];
  const wasCartEmpty = !document.getElementById("keepalive");

  for (const flash of selectElements("main > .flash")) flash.remove();
  document.querySelector("main").prepend(...selectElements("main > .flash", newDocument));
  for (const region of selectElements("[data-live]")) {
    const newRegion = newDocument.getElementById(region.id);
    if (region.isConnected && newRegion && (region.id === formRegionId || newRegion.dataset.version !== region.dataset.version)) {
      region.replaceWith(newRegion);
    }
  }
  for (const [locateInput, value] of edits) {
    const input = locateInput();
    if (input) input.value = value;
  }
  restoreCheckoutValues();
  updateTimes();
  locateFocus()?.focus({ preventScroll: true });
  // A message gains its close button in a microtask, which can change its height.
  queueMicrotask(() => wasScrolled && formRegionId !== "notices" && scrollBy(0, getTop() - previousTop || 0));
  if (wasCartEmpty && document.getElementById("keepalive")) {
    localStorage.setItem(KEEPALIVE_TIME_KEY, Date.now());
    pollLiveRegions();
  }
}

async function submitInBackground(form, submitter) {
  const body = serializeForm(form, submitter);
  const response = await fetch(form.action, { method: "POST", body }).catch(console.warn);
  if (response?.ok && new URL(response.url).pathname === location.pathname) {
    showResponse(new DOMParser().parseFromString(await response.text(), "text/html"), form, body);
    return;
  }
  // The browser shows an error or another page. The request has the same nonce, so it acts once.
  const copy = Object.assign(document.createElement("form"), { method: "post", action: form.action });
  for (const [name, value] of body) {
    copy.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
  }
  document.body.appendChild(copy).submit();
}

function enqueueSubmission(form, submitter) {
  form.dataset.submitted = "true";
  const submission = lastSubmission.then(() => submitInBackground(form, submitter));
  lastSubmission = submission.catch(reportError).finally(() => delete form.dataset.submitted);
  return lastSubmission;
}

// Cancel the submit `event` if a quantity or the date is unsaved, as the order would not include it.
function requireSavedInputs(event) {
  const unsavedInput = selectElements(CART_INPUT_SELECTOR).find(isInputUnsaved);
  if (!unsavedInput) return;
  event.preventDefault();
  unsavedInput.closest("li, section").querySelector(".unsaved-warning").hidden = false;
  unsavedInput.focus();
}

function handleCartSubmit(event) {
  const form = event.target;
  if (form.matches("#checkout")) requireSavedInputs(event);
  if (!form.matches(".cart-form")) return;
  event.preventDefault();
  if (!form.dataset.submitted) enqueueSubmission(form, event.submitter);
}

// The checkout form's values are in sessionStorage, so they survive a reload or a failed order.
const listCheckoutInputs = () => selectElements("#checkout :is(input:not([type=hidden]), select, textarea)");

function restoreCheckoutValues() {
  for (const input of listCheckoutInputs()) {
    input.value = JSON.parse(sessionStorage.getItem(input.form.action))?.[input.name] ?? input.value;
  }
}

function handleCartInput({ target }) {
  if (target.form?.matches("#checkout")) {
    const values = Object.fromEntries(listCheckoutInputs().map(({ name, value }) => [name, value]));
    sessionStorage.setItem(target.form.action, JSON.stringify(values));
  } else if (!selectElements(CART_INPUT_SELECTOR).some(isInputUnsaved)) {
    for (const warning of selectElements(".unsaved-warning")) warning.hidden = true;
  }
}

// A click on a control is left to that control: a renewal would replace it while it is in use.
function handleActivity({ target }) {
  if (!target.closest?.("a, button, input, select, textarea, label, summary")) renewLapsedHolds();
}

async function handleVisibilityChange() {
  if (!isPageVisible()) return;
  await (document.getElementById("keepalive") ? sendKeepalive() : refreshLiveRegions("/cart")).catch(console.warn);
  renewLapsedHolds();
}

document.addEventListener("submit", handleCartSubmit, { capture: true });
document.addEventListener("input", handleCartInput);
document.addEventListener("click", handleActivity);
document.addEventListener("visibilitychange", handleVisibilityChange);
setInterval(sendKeepaliveIfDue, KEEPALIVE_CHECK_INTERVAL_MS);
restoreCheckoutValues();
sendKeepaliveIfDue();
renewLapsedHolds();
