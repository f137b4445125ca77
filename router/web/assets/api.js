// The client of the HTTP API.
import { showToast } from "./dom.js";
import { formatRelativeTime } from "./format.js";

/** An error response, which may name the invalid field. */
export class ApiError extends Error {
  /**
   * @param {string} detail
   * @param {string} field
   * @param {number} status
   */
  constructor(detail, field = "", status = 0) {
    super(detail);
    this.field = field;
    this.status = status;
  }
}

/**
 * Appends the parameters that have a non-empty value.
 * @param {string} path
 * @param {Record<string, string | undefined>} parameters
 */
export function appendQuery(path, parameters) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) {
    if (value) {
      query.set(name, value);
    }
  }
  return query.size ? `${path}?${query}` : path;
}

/**
 * Sends a request that the session cookie authenticates, and returns the decoded response body.
 * @param {string} method
 * @param {string} path
 * @param {object} [body] sent as JSON, unless it is a Blob
 * @param {Record<string, string>} [headers]
 * @returns {Promise<any>}
 */
export async function sendRequest(method, path, body, headers) {
  const isBlob = body instanceof Blob;
  const contentType = isBlob ? "application/octet-stream" : "application/json";
  const response = await fetch(path, {
    method,
    body: isBlob ? body : JSON.stringify(body),
    headers: { Accept: "application/json", "Content-Type": contentType, ...headers },
  }).catch(() => {
    throw new ApiError("the server cannot be reached: try again");
  });
  const result = response.headers.get("Content-Type")?.includes("json") ? await response.json() : {};
  // The API's own message asks for an Authorization header, which does not help in a browser.
  if (response.status === 401 && document.body.dataset.owner) {
    throw new ApiError("your session has ended: sign in again", "", 401);
  }
  if (!response.ok) {
    throw new ApiError(
      result.detail ?? `the server responded with status ${response.status}`,
      result.field,
      response.status,
    );
  }
  if (result.staleUntil) {
    showToast(
      `Saved. An unresponsive node may still serve the old state; that ends ${formatRelativeTime(result.staleUntil)}.`,
    );
  }
  return result;
}

/**
 * Returns a function that sends POST requests with the same Idempotency-Key until the form changes.
 * @param {HTMLFormElement} form
 * @returns {(path: string, body: object, headers?: Record<string, string>) => Promise<any>}
 */
export function createIdempotentSender(form) {
  let idempotencyKey = "";
  for (const eventType of ["input", "reset"]) {
    form.addEventListener(eventType, () => {
      idempotencyKey = "";
    });
  }
  return (path, body, headers) => {
    idempotencyKey ||= crypto.getRandomValues(new Uint32Array(4)).join("-");
    return sendRequest("POST", path, body, { ...headers, "Idempotency-Key": idempotencyKey });
  };
}
