// This file must compile against the types that are generated from the OpenAPI document.
import type { components, operations, webhooks } from "./api.js";

type Schemas = components["schemas"];
type Body<Id extends keyof operations> =
  NonNullable<operations[Id]["requestBody"]> extends { content: { "application/json": infer Json } }
    ? Json
    : never;

const stay = { unit: "lake", check_in: "2030-07-01", check_out: "2030-07-03", guests: 2 };

({}) satisfies Body<"create_cart">;
({ lines: [{ sku: "COD", quantity: 2 }, stay] }) satisfies Body<"change_cart">;
({ lines: [{ kind: "stock", sku: "COD", quantity: "2.5" }] }) satisfies Body<"place_order">;
({}) satisfies Body<"check_out">;
({}) satisfies Body<"cancel_order">;
({ items: [{ sku: "COD", price: "9.50" }] }) satisfies Body<"put_products">;
({ name: "Bistro" }) satisfies Body<"put_customer">;
({ name: "North" }) satisfies Body<"put_warehouse">;
({ nightly_rate: 100 }) satisfies Body<"put_unit">;
({ url: null }) satisfies Body<"put_feed">;
({ is_paused: true }) satisfies Body<"update_webhook">;
({ items: [{ sku: "COD", kind: "receipt", quantity: 5 }] }) satisfies Body<"post_movements">;
// @ts-expect-error: a stock line needs a quantity.
({ lines: [{ sku: "COD" }] }) satisfies Body<"place_order">;

export function listLineLabels(cart: Schemas["CartView"], order: Schemas["OrderView"]): string[] {
  const lines = [...cart.lines, ...order.lines, ...(order.failure?.lines ?? [])];
  return lines.map((line) => (line.kind === "stock" ? line.sku : line.unit));
}

export function getExpiry(notice: Schemas["Notice"]): string | null {
  // @ts-expect-error: there is no such type of notice.
  if (notice.type === "hold.expires") return null;
  return notice.type === "hold.expiring" ? notice.expires_at : null;
}

type WebhookBody = webhooks["event"]["post"]["requestBody"]["content"]["application/json"];

export function describeEvent(event: Schemas["EventPage"]["items"][number] | WebhookBody): string {
  switch (event.type) {
    case "order.failed":
      return event.data.message;
    case "stock.moved":
      return event.data.on_hand;
    default:
      return event.at;
  }
}

export function getLocation(response: operations["place_order"]["responses"][202]) {
  return response.headers.Location satisfies string | undefined;
}
