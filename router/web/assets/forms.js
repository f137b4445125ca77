// Form submission, error display and dialogs.
import { ApiError } from "./api.js";
import { createElement, getElement } from "./dom.js";
import { formatSentence } from "./format.js";

/** @typedef {Record<string, string>} FormValues A checked box is "on", and an unchecked one is absent. */

let errorCount = 0;

/**
 * Returns an error's message without a leading API field name, which no label shows.
 * @param {unknown} error
 */
export function formatError(error) {
  const message = error instanceof Error ? error.message : String(error);
  const withoutFieldName = message.replace(/^[a-z]+[A-Z]\w*(:?) /, (_, colon) => (colon ? "" : "this "));
  return formatSentence(withoutFieldName.replace(/^url /, "the URL "));
}

/**
 * @param {HTMLFormElement} form
 * @returns {FormValues}
 */
export function getFormValues(form) {
  const entries = [...new FormData(form)];
  return Object.fromEntries(entries.flatMap(([name, value]) => (typeof value === "string" ? [[name, value]] : [])));
}

/** @param {HTMLFormElement} form */
export function clearError(form) {
  form.querySelector(".error")?.remove();
  for (const input of form.querySelectorAll("[aria-invalid]")) {
    input.removeAttribute("aria-invalid");
    input.removeAttribute("aria-describedby");
  }
}

/** @param {EventTarget | null} input */
function expandEnclosingDetails(input) {
  if (input instanceof Element) {
    input.closest("details")?.setAttribute("open", "");
  }
}

/**
 * Shows an error beside its field, and keeps all input.
 * @param {HTMLFormElement} form
 * @param {unknown} error
 */
export function showError(form, error) {
  clearError(form);
  errorCount++;
  const apiError = error instanceof ApiError ? error : undefined;
  const attributes = { id: `error-${errorCount}`, class: "error", role: "alert" };
  const message = createElement("span", attributes, formatError(error));
  if (apiError?.status === 401 && document.body.dataset.owner) {
    message.append(" ", createElement("a", { href: "/", target: "_blank" }, "Sign in in a new tab"));
  }
  const input = form.elements.namedItem(apiError?.field ?? "");
  if (!(input instanceof HTMLElement) || input.closest("[hidden]")) {
    form.append(message);
    return;
  }
  expandEnclosingDetails(input);
  input.addEventListener("input", () => message.isConnected && clearError(form), { once: true });
  input.setAttribute("aria-invalid", "true");
  input.setAttribute("aria-describedby", message.id);
  input.after(message);
  input.focus();
}

/**
 * Runs one submission at a time, and shows its error in the form.
 * @param {HTMLFormElement} form
 * @param {(values: FormValues) => Promise<unknown>} submit
 */
export function setSubmitHandler(form, submit) {
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy) {
      return;
    }
    form.ariaBusy = "true";
    clearError(form);
    await submit(getFormValues(form)).catch((error) => showError(form, error));
    form.ariaBusy = null;
  };
}

/**
 * Opens a dialog that holds a form, and closes it once submit succeeds.
 * @param {string} selector
 * @param {Record<string, string | number | boolean | undefined>} defaults
 * @param {(values: FormValues, initialValues: FormValues) => Promise<unknown>} submit
 */
export function openFormDialog(selector, defaults, submit) {
  const dialog = getElement(selector, HTMLDialogElement);
  const form = getElement("form", HTMLFormElement, dialog);
  form.reset();
  clearError(form);
  for (const [name, value] of Object.entries(defaults)) {
    const input = form.elements.namedItem(name);
    if (input) {
      Object.assign(input, typeof value === "boolean" ? { checked: value } : { value: value ?? "" });
    }
  }
  const initialValues = getFormValues(form);
  setSubmitHandler(form, (values) => submit(values, initialValues).then(() => dialog.close()));
  dialog.showModal();
}

/**
 * Asks for confirmation of an irreversible action.
 * @param {string} verb
 * @param {string} target
 * @param {string} consequence
 * @param {() => Promise<unknown>} action
 */
export function confirmAction(verb, target, consequence, action) {
  getElement("#confirm h2").textContent = `${verb} ${target}?`;
  getElement("#confirm p").textContent = consequence;
  getElement("#confirm .danger").textContent = verb;
  openFormDialog("#confirm", {}, async () => {
    await action();
    getElement("#confirm", HTMLDialogElement).close();
    // The button that opened the dialog has been removed, so focus cannot return to it.
    getElement("#list").focus({ preventScroll: true });
  });
}

// The browser shows no validation message for a field inside a collapsed <details>.
document.addEventListener("invalid", (event) => expandEnclosingDetails(event.target), true);

for (const button of document.querySelectorAll("[data-close]")) {
  button.addEventListener("click", () => button.closest("dialog")?.close());
}
