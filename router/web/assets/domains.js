import { sendRequest } from "./api.js";
import { createElement, getElement } from "./dom.js";
import { splitList, stripScheme } from "./format.js";
import { confirmAction, openFormDialog } from "./forms.js";
import { initializeList } from "./list.js";
import { createBadge, createIconButton, createRow } from "./ui.js";

/**
 * @typedef {{host: string, default?: boolean, owners: string[], rootUrl?: string, notFoundUrl?: string,
 *   fallbackUrl?: string}} Domain
 */

/** @param {Domain} domain */
const getDomainPath = (domain) => `/v1/domains/${encodeURIComponent(domain.host)}`;

/** @param {Domain} [domain] undefined to add a domain */
function openEditDialog(domain) {
  getElement("#edit h2").textContent = domain ? `Edit ${domain.host}` : "Add a domain";
  getElement("#edit label:has([name=host])").hidden = Boolean(domain);
  for (const name of ["owners", "rootUrl"]) {
    getElement(`#edit label:has([name=${name}])`).hidden = Boolean(domain?.default);
  }
  openFormDialog("#edit", { ...domain, owners: domain?.owners.join(", ") }, async (values) => {
    const fields = {
      owners: domain?.default ? undefined : splitList(values.owners),
      rootUrl: values.rootUrl || null,
      notFoundUrl: values.notFoundUrl || null,
      fallbackUrl: values.fallbackUrl || null,
    };
    if (domain) {
      await sendRequest("PATCH", getDomainPath(domain), fields);
    } else {
      await sendRequest("POST", "/v1/domains", { host: values.host, ...fields });
    }
    reloadList();
  });
}

/** @param {Domain} domain */
function confirmRemoval(domain) {
  confirmAction("Remove", domain.host, "Its links stop working until you add it again.", async () => {
    await sendRequest("DELETE", getDomainPath(domain));
    await reloadList();
  });
}

/**
 * @param {string} source
 * @param {string} [url]
 */
function createRedirectLabel(source, url) {
  return url && createElement("span", { class: "truncate" }, `${source} → ${stripScheme(url)}`);
}

/** @param {Domain} domain */
function createDomainRow(domain) {
  const owners = domain.owners.includes("*") ? "everyone" : domain.owners.join(", ") || "admins only";
  return createRow({
    icon: "globe",
    title: [createElement("b", {}, domain.host), domain.default && createBadge("Default", "good")],
    details: [
      createElement("span", { class: "truncate" }, `For ${owners}`),
      createRedirectLabel("front page", domain.rootUrl),
      createRedirectLabel("unknown keys", domain.fallbackUrl ?? domain.notFoundUrl),
    ],
    actions: [
      createIconButton("edit", "Edit", () => openEditDialog(domain)),
      !domain.default && createIconButton("delete", "Remove", () => confirmRemoval(domain)),
    ],
  });
}

const reloadList = initializeList({
  path: "/v1/domains",
  itemsField: "domains",
  createItemRow: createDomainRow,
  emptyState: ["globe", "No domains", "Add one to serve links from it."],
});

getElement("#add").onclick = () => openEditDialog();
