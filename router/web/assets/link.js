// The row, form and dialogs of one link.
import { appendQuery, sendRequest } from "./api.js";
import { copyToClipboard, createElement, createIcon, getElement } from "./dom.js";
import { formatLocalTime, formatQuantity, splitList, stripScheme } from "./format.js";
import { confirmAction, openFormDialog } from "./forms.js";
import { createBadge, createExpiryLabel, createIconButton, createRow, createTimeLabel } from "./ui.js";

/**
 * @typedef {{key: string, shortUrl: string, url: string, domain?: string, title?: string, tags: string[],
 *   status: number, visibility: string, forwardQuery: boolean, disabled: boolean, maxClicks?: number,
 *   hasPassword?: boolean, takenDown?: boolean, owner: string, createdAt: string, expiresAt?: string,
 *   version: number, clicks?: number}} Link
 */

// A destination can be 32 KiB long, so a row shows only its start.
const maxShownUrlLength = 200;
const maxTooltipUrlLength = 1000;

/**
 * @param {{key: string, domain?: string}} link
 * @param {string} suffix
 * @param {string} [format]
 */
export function getLinkPath({ key, domain }, suffix = "", format) {
  return appendQuery(`/v1/links/${encodeURIComponent(key)}${suffix}`, { domain, format });
}

/**
 * Converts form values to API fields, with null for empty ones.
 * @param {import("./forms.js").FormValues} values
 */
export function parseLinkFields(values) {
  return {
    url: values.url,
    title: values.title || null,
    tags: splitList(values.tags),
    expiresAt: values.expiresAt ? new Date(values.expiresAt).toISOString() : null,
    maxClicks: Number(values.maxClicks) || null,
    password: values.password || null,
    visibility: values.visibility,
    status: Number(values.status),
    forwardQuery: Boolean(values.forwardQuery),
    disabled: Boolean(values.disabled),
  };
}

/** @param {Link} link */
export function openQrDialog(link) {
  getElement("#qr h2").textContent = stripScheme(link.shortUrl);
  getElement("#qr img", HTMLImageElement).src = getLinkPath(link, "/qr");
  for (const format of ["svg", "png"]) {
    const anchor = getElement(`#qr [data-format=${format}]`, HTMLAnchorElement);
    anchor.href = getLinkPath(link, "/qr", format);
    anchor.download = `${link.key}.${format}`;
  }
  getElement("#qr", HTMLDialogElement).showModal();
}

/**
 * Sends only the changed fields, because the form rounds times and splits tags.
 * @param {Link} link
 * @param {(updatedLink: Link) => void} onUpdated
 */
function openEditDialog(link, onUpdated) {
  getElement("#edit h2").textContent = `Edit ${stripScheme(link.shortUrl)}`;
  getElement("#remove-password").hidden = !link.hasPassword;
  getElement("#edit [name=password]", HTMLInputElement).placeholder = link.hasPassword ? "Unchanged" : "None";
  const defaults = {
    ...link,
    tags: link.tags.join(", "),
    expiresAt: link.expiresAt && formatLocalTime(link.expiresAt),
  };
  openFormDialog("#edit", defaults, async (values, initialValues) => {
    const fields = Object.entries({ ...parseLinkFields(values), takenDown: Boolean(values.takenDown) });
    const patch = Object.fromEntries(fields.filter(([name]) => values[name] !== initialValues[name]));
    if (values.removePassword) {
      patch.password = null;
    }
    onUpdated(await sendRequest("PATCH", getLinkPath(link), patch, { "If-Match": `"${link.version}"` }));
  });
}

/** @param {Link} link */
function createLinkTitle(link) {
  return [
    createElement("a", { href: link.shortUrl, target: "_blank", rel: "noreferrer" }, stripScheme(link.shortUrl)),
    link.title && createElement("bdi", { class: "muted" }, link.title),
    ...link.tags.map((tag) => createElement("a", { class: "badge tag", href: appendQuery("/", { tag }) }, tag)),
    link.takenDown && createBadge("Taken down", "bad"),
    link.disabled && createBadge("Disabled", "warn"),
    link.hasPassword && createBadge("Password"),
    link.visibility === "token" && createBadge("Signed-in only"),
    link.maxClicks !== undefined && createBadge(`Up to ${formatQuantity(link.maxClicks, "click")}`),
  ];
}

/** @param {Link} link */
function createLinkDetails(link) {
  const shownUrl = stripScheme(link.url).slice(0, maxShownUrlLength);
  return [
    createElement("span", { class: "truncate", title: link.url.slice(0, maxTooltipUrlLength) }, shownUrl),
    link.owner !== document.body.dataset.owner && createElement("span", {}, `by ${link.owner}`),
    createTimeLabel(link.createdAt),
    createExpiryLabel(link.expiresAt),
  ];
}

/** @param {Link} link */
function createStatsButton({ key, domain, clicks }) {
  if (clicks === undefined) {
    return undefined;
  }
  const href = appendQuery("/-/stats", { key, domain });
  return createElement("a", { class: "button clicks", href }, createIcon("chart"), formatQuantity(clicks, "click"));
}

/**
 * @param {Link} link
 * @param {() => unknown} onDeleted
 * @returns {HTMLElement}
 */
export function createLinkRow(link, onDeleted) {
  /** @param {Link} updatedLink */
  function replaceRow(updatedLink) {
    const updatedRow = createLinkRow({ ...updatedLink, clicks: link.clicks }, onDeleted);
    getElement("#edit", HTMLDialogElement).close();
    row.replaceWith(updatedRow);
    getElement("[title=Edit]", HTMLElement, updatedRow).focus();
  }

  function confirmDeletion() {
    const consequence = "It stops working wherever it was shared. This cannot be undone.";
    confirmAction("Delete", stripScheme(link.shortUrl), consequence, async () => {
      await sendRequest("DELETE", getLinkPath(link));
      row.remove();
      onDeleted();
    });
  }

  const row = createRow({
    icon: "link",
    title: createLinkTitle(link),
    details: createLinkDetails(link),
    actions: [
      createStatsButton(link),
      createIconButton("copy", "Copy", () => copyToClipboard(link.shortUrl)),
      createIconButton("qr", "QR code", () => openQrDialog(link)),
      createIconButton("edit", "Edit", () => openEditDialog(link, replaceRow)),
      createIconButton("delete", "Delete", confirmDeletion),
    ],
  });
  return row;
}
