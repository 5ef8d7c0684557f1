// Requests to Earmark's API.

import { EARMARK_URL } from "./config.js";

const TIMEOUT_MS = 30_000;
let clockOffsetMs = 0;

/** A failed request. `status` is 0 if there was no readable response. */
export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  /** Whether the request may have succeeded, or may succeed later, so that it must be repeated. */
  get isRetryable() {
    return [0, 401, 408, 429].includes(this.status) || this.status >= 500;
  }
}

/** Return the server's time in milliseconds, because the device's clock may be wrong. */
export function getServerTime() {
  return Date.now() + clockOffsetMs;
}

/** Send a request with the stored token, and return its JSON or throw an ApiError. */
export async function sendRequest(method, path, body, extraHeaders = {}) {
  const headers = { "Content-Type": "application/json", ...extraHeaders };
  if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
  let response, result;
  try {
    response = await fetch(`${EARMARK_URL}/api/v1${path}`, {
      method,
      headers,
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    result = await response.json();
  } catch {
    const cause = `It may be down, or EARMARK_CORS_ORIGINS may not list ${location.origin}.`;
    throw new ApiError(0, `Cannot reach ${EARMARK_URL}. ${cause}`);
  }
  clockOffsetMs = Date.parse(response.headers.get("Date")) - Date.now() || 0;
  if (!response.ok) throw new ApiError(response.status, result.detail);
  return result;
}
