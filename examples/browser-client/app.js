// Signs in, holds stock, checks out and follows the order. All text is set with `textContent`.

import { getServerTime, sendRequest } from "./api.js";

const HEARTBEAT_MS = 60_000;
const CART_POLL_MS = 5_000;
const ORDER_POLL_MS = 1_000;
const FINAL_STATUSES = ["confirmed", "fulfilled", "failed", "cancelled"];

const getElement = (id) => document.getElementById(id);
let caller, cart, order, productQuery, shownNotices;
let lastAction = Promise.resolve();
let isPollErrorShown = false;

/** Run `action` after the earlier ones, so that a slow response never replaces a newer one. */
function enqueueAction(action, { isPoll = false } = {}) {
  lastAction = lastAction.then(async () => {
    try {
      await action();
      if (!isPoll || isPollErrorShown) showText("error", "");
    } catch (error) {
      if (error.status === 401) showSignInForm();
      showText("error", error.message);
      isPollErrorShown = isPoll && error.status !== 401;
    }
  });
}

function addActionListener(element, eventType, action) {
  element.addEventListener(eventType, (event) => {
    event.preventDefault();
    enqueueAction(action);
  });
}

/** Run `action` every `intervalMs` while the tab is visible and `isNeeded` returns true. */
function startPolling(intervalMs, isNeeded, action) {
  let isQueued = false;
  setInterval(() => {
    if (isQueued || document.hidden) return;
    isQueued = true;
    lastAction.then(() => {
      isQueued = false;
      if (caller && isNeeded()) enqueueAction(action, { isPoll: true });
    });
  }, intervalMs);
}

function showText(id, text) {
  const element = getElement(id);
  if (element.textContent !== text) element.textContent = text;
  element.hidden = !text;
}

function formatMoney(amount) {
  const options = { style: "currency", currency: caller.currency, maximumFractionDigits: 4 };
  return new Intl.NumberFormat(undefined, options).format(amount);
}

function createRow(templateId, title, detail) {
  const row = getElement(templateId).content.firstElementChild.cloneNode(true);
  row.querySelector("strong").textContent = title;
  row.querySelector("small").textContent = detail;
  return row;
}

// Signing in

function showSignInForm() {
  delete sessionStorage.token;
  caller = cart = order = undefined;
  getElement("sign-in").hidden = false;
  getElement("shop").hidden = getElement("account").hidden = getElement("order").hidden = true;
}

async function signIn() {
  if (caller) return;
  const form = getElement("sign-in");
  delete sessionStorage.token;
  const session = await sendRequest("POST", "/sessions", Object.fromEntries(new FormData(form)));
  sessionStorage.token = session.token;
  form.reset();
  await loadShop();
}

async function signOut() {
  await sendRequest("DELETE", "/sessions/current");
  sessionStorage.clear();
  showSignInForm();
}

/** Load the products, and resume the user's cart, checkout or order. */
async function loadShop() {
  const me = await sendRequest("GET", "/me");
  if (me.role !== "buyer") {
    await signOut();
    throw new Error("This page is for buyers. Sign in as a customer's user.");
  }
  if (sessionStorage.email !== me.email) {
    delete sessionStorage.checkout;
    delete sessionStorage.orderId;
  }
  sessionStorage.email = me.email;
  caller = me;
  showText("customer", caller.customer_name);
  getElement("sign-in").hidden = true;
  getElement("shop").hidden = getElement("account").hidden = false;
  await searchProducts();
  await loadOpenCart();
  if (sessionStorage.orderId) await refreshOrder();
}

// Products

async function searchProducts() {
  productQuery = new URLSearchParams({ sort: "name", limit: 20 });
  const text = getElement("search").elements.q.value.trim();
  if (text) productQuery.set("q", text);
  getElement("products").replaceChildren();
  await loadProductPage();
}

async function loadProductPage() {
  if (!productQuery) return;
  const page = await sendRequest("GET", `/products?${productQuery}`);
  getElement("products").append(...page.items.map(createProductRow));
  getElement("more").hidden = !page.next;
  if (page.next) productQuery.set("after", page.next);
  else productQuery = undefined;
}

function createProductRow(product) {
  const price = `${formatMoney(product.price)} / ${product.unit}`;
  const row = createRow("product", product.name, `${price} · ${product.stock.available} available`);
  const input = row.querySelector("input");
  input.step = product.step;
  const stepCount = Math.ceil(Math.max(product.min_quantity, 1) / product.step - 1e-9);
  input.value = Number((stepCount * product.step).toFixed(6));
  input.ariaLabel = `Quantity of ${product.name}`;
  addActionListener(row, "submit", () => setLine(product.sku, input.value));
  return row;
}

// The cart

async function loadOpenCart() {
  const [summary] = (await sendRequest("GET", "/carts?mine=true&limit=1")).items;
  showCart(summary && (await sendRequest("GET", `/carts/${summary.id}`)));
}

async function setLine(sku, quantity) {
  if (!cart) await loadOpenCart(); // an earlier request may have created one before it timed out
  const path = cart ? `/carts/${cart.id}/changes` : "/carts";
  showCart(await sendRequest("POST", path, { lines: [{ sku, quantity }] }, { Prefer: "wait=5" }));
}

async function sendCartRequest(method, suffix = "") {
  if (cart) showCart(await sendRequest(method, `/carts/${cart.id}${suffix}`));
}

function findNotice(type) {
  return cart?.notices.find((notice) => notice.type === type);
}

function showCart(newCart) {
  const previousLines = JSON.stringify(cart?.lines);
  cart = newCart?.status === "open" ? newCart : undefined;
  const lines = cart?.lines ?? [];
  // Unchanged elements are kept, so that a poll neither moves the focus nor repeats an announcement.
  if (!cart || JSON.stringify(lines) !== previousLines) {
    getElement("lines").replaceChildren(...lines.map(createLineRow));
  }
  const messages = cart?.notices.map((notice) => notice.message) ?? [];
  if (messages.join() !== shownNotices) {
    shownNotices = messages.join();
    const createParagraph = (textContent) => Object.assign(document.createElement("p"), { textContent });
    getElement("notices").replaceChildren(...messages.map(createParagraph));
  }
  showText("total", lines.length ? `Total: ${formatMoney(cart.total)}` : "Your cart is empty.");
  getElement("extend").hidden = !findNotice("hold.expiring")?.can_extend;
  getElement("restore").hidden = !findNotice("hold.expired");
  getElement("check-out").hidden = !lines.length || cart.pending_changes > 0;
  showCountdown();
}

function createLineRow(line) {
  const row = createRow("line", line.name, `${line.held} of ${line.requested} ${line.unit} held`);
  addActionListener(row.querySelector("button"), "click", () => setLine(line.sku, 0));
  return row;
}

function showCountdown() {
  const notice = findNotice("hold.expiring");
  const seconds = Math.round((Date.parse(notice?.expires_at) - getServerTime()) / 1000);
  showText("countdown", notice ? `${Math.max(seconds, 0)} seconds left` : "");
}

// The order

async function checkOutCart() {
  if (!cart) return;
  // The request is stored before it is sent, so that a retry or a reload repeats it exactly.
  sessionStorage.checkout ??= JSON.stringify({
    path: `/carts/${cart.id}/checkout`,
    body: { expected_total: cart.total },
    key: crypto.getRandomValues(new Uint32Array(4)).join("-"),
  });
  await sendStoredCheckout();
}

async function sendStoredCheckout() {
  if (!sessionStorage.checkout) return;
  const { path, body, key } = JSON.parse(sessionStorage.checkout);
  try {
    sessionStorage.orderId = (await sendRequest("POST", path, body, { "Idempotency-Key": key })).id;
  } catch (error) {
    if (!error.isRetryable) delete sessionStorage.checkout;
    throw error;
  }
  delete sessionStorage.checkout;
  order = undefined;
  showCart(undefined);
  await refreshOrder();
}

async function refreshOrder() {
  order = await sendRequest("GET", `/orders/${sessionStorage.orderId}`);
  getElement("order").hidden = false;
  showText("order-title", `Order ${order.number}`);
  const status = order.status.replaceAll("_", " ");
  showText("order-status", `Status: ${status}. ${order.failure?.message ?? ""}`);
  getElement("pay").hidden = !order.payment.action_url;
  getElement("pay").href = order.payment.action_url ?? "";
  if (order.status === "failed") await loadOpenCart(); // a failed order reopens its cart
}

const extendHolds = () => sendCartRequest("POST", "/keepalive");
const isOrderPending = () => sessionStorage.orderId && !FINAL_STATUSES.includes(order?.status);

addActionListener(getElement("sign-in"), "submit", signIn);
addActionListener(getElement("sign-out"), "click", signOut);
addActionListener(getElement("search"), "submit", searchProducts);
addActionListener(getElement("more"), "click", loadProductPage);
addActionListener(getElement("extend"), "click", extendHolds);
addActionListener(getElement("restore"), "click", () => sendCartRequest("POST", "/restore"));
addActionListener(getElement("check-out"), "click", checkOutCart);

startPolling(HEARTBEAT_MS, () => cart, extendHolds);
startPolling(CART_POLL_MS, () => cart, () => sendCartRequest("GET"));
startPolling(CART_POLL_MS, () => sessionStorage.checkout, sendStoredCheckout);
startPolling(ORDER_POLL_MS, isOrderPending, refreshOrder);
setInterval(showCountdown, 1000);

if (sessionStorage.token) enqueueAction(loadShop);
else showSignInForm();
