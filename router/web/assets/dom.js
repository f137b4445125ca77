// DOM helpers. A string is always inserted as text, never parsed as markup.

/** @typedef {Node | string | false | undefined} Child false and undefined are skipped. */
/** @typedef {Record<string, string | number | boolean | undefined | (() => unknown)>} Attributes */

// A toast stays for longer the more there is to read.
const toastBaseMs = 2000;
const toastMsPerCharacter = 50;

let toastTimer = 0;

/**
 * Returns an element of the page's template, and throws if it is missing or of another type.
 * @template {Element} [T=HTMLElement]
 * @param {string} selector
 * @param {new () => T} [type]
 * @param {ParentNode} [root]
 * @returns {T}
 */
export function getElement(selector, type, root = document) {
  const element = root.querySelector(selector);
  if (!(element instanceof (type ?? HTMLElement))) {
    throw new Error(`no element matches ${selector}`);
  }
  return /** @type {T} */ (element);
}

/**
 * @param {Element} element
 * @param {Child[]} children
 */
export function setChildren(element, ...children) {
  element.replaceChildren(...children.filter((child) => child !== false && child !== undefined));
}

/**
 * An attribute whose value is a function becomes a listener for the event of that name.
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function populateElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name, value);
    } else if (value !== undefined && value !== false) {
      element.setAttribute(name, String(value));
    }
  }
  setChildren(element, ...children);
  return element;
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function createElement(tag, attributes = {}, ...children) {
  return populateElement(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function createSvgElement(tag, attributes = {}, ...children) {
  return populateElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} name a symbol of icons.html */
export function createIcon(name) {
  const symbol = createSvgElement("use", { href: `#icon-${name}` });
  return createSvgElement("svg", { class: "icon", "aria-hidden": true }, symbol);
}

/** @param {string} text */
export function showToast(text) {
  const toast = getElement("#toast");
  toast.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.replaceChildren(), toastBaseMs + toastMsPerCharacter * text.length);
}

/** @param {string} text */
export async function copyToClipboard(text) {
  if (isSecureContext) {
    try {
      await navigator.clipboard.writeText(text);
    } catch {
      showToast("Not copied: the browser does not allow it");
      return;
    }
  } else {
    // navigator.clipboard is undefined over plain HTTP.
    document.addEventListener(
      "copy",
      (event) => {
        event.clipboardData?.setData("text/plain", text);
        event.preventDefault();
      },
      { once: true },
    );
    document.execCommand("copy");
  }
  showToast("Copied");
}
