// Components that pages share, and the header's sign-out button. Every signed-in page imports this module.
import { sendRequest } from "./api.js";
import { copyToClipboard, createElement, createIcon, getElement, setChildren, showToast } from "./dom.js";
import { formatRelativeTime } from "./format.js";
import { formatError } from "./forms.js";

/** @import { Child } from "./dom.js" */

/**
 * @param {string} iconName
 * @param {string} label
 * @param {() => unknown} onClick
 */
export function createIconButton(iconName, label, onClick) {
  const attributes = { type: "button", class: "quiet icon-button", title: label, "aria-label": label, click: onClick };
  return createElement("button", attributes, createIcon(iconName));
}

/**
 * @param {string} text
 * @param {"" | "good" | "warn" | "bad"} variant
 */
export const createBadge = (text, variant = "") => createElement("span", { class: `badge ${variant}` }, text);

/**
 * @param {string} time
 * @param {string} prefix
 */
export function createTimeLabel(time, prefix = "") {
  const attributes = { datetime: time, title: new Date(time).toString() };
  return createElement("time", attributes, prefix + formatRelativeTime(time));
}

/** @param {string | undefined} time */
export function createExpiryLabel(time) {
  if (time === undefined) {
    return undefined;
  }
  return Date.parse(time) <= Date.now() ? createBadge("Expired", "bad") : createTimeLabel(time, "expires ");
}

/** @param {{icon: string | Node, title: Child[], details: Child[], actions?: Child[]}} row */
export function createRow({ icon, title, details, actions = [] }) {
  const titleLine = createElement("div", { class: "title" }, ...title);
  const detailLine = createElement("div", { class: "detail" }, ...details);
  return createElement(
    "li",
    {},
    createElement("span", { class: "row-icon" }, typeof icon === "string" ? createIcon(icon) : icon),
    createElement("div", { class: "body" }, titleLine, detailLine),
    createElement("div", { class: "actions" }, ...actions),
  );
}

/**
 * @param {string} iconName
 * @param {string} title
 * @param {Child[]} message
 */
export function showEmptyState(iconName, title, ...message) {
  const panel = getElement("#empty");
  setChildren(panel, createIcon(iconName), createElement("strong", {}, title), createElement("p", {}, ...message));
  panel.hidden = false;
}

/**
 * Shows a newly created URL or token, with a button that copies it.
 * @param {{text: string, caption: string, image?: Child, action?: Child}} result
 */
export function showResult({ text, caption, image, action }) {
  const panel = getElement("#result");
  const copyAttributes = { class: "primary", click: () => copyToClipboard(text) };
  const copyButton = createElement("button", copyAttributes, createIcon("copy"), "Copy");
  const body = [createElement("output", {}, text), createElement("p", { class: "muted" }, caption)];
  setChildren(
    panel,
    image,
    createElement("div", { class: "body" }, ...body),
    createElement("div", { class: "actions" }, copyButton, action),
  );
  panel.hidden = false;
  copyButton.focus();
}

async function signOut() {
  try {
    await sendRequest("DELETE", "/-/session");
    location.assign("/");
  } catch (error) {
    showToast(formatError(error));
  }
}

document.querySelector("#sign-out")?.addEventListener("click", signOut);
