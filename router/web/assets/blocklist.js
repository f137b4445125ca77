import { sendRequest } from "./api.js";
import { createElement, getElement, showToast } from "./dom.js";
import { formatQuantity, splitList } from "./format.js";
import { confirmAction, openFormDialog } from "./forms.js";
import { initializeList } from "./list.js";
import { createIconButton, createRow, createTimeLabel } from "./ui.js";

/** More would not fit in a toast. */
const maxShownSuffixes = 5;

const hostSeparator = /[\s,]/;

/** @param {string} name */
const getBlocklistPath = (name) => `/v1/blocklist/${encodeURIComponent(name)}`;

/** @param {string[]} [suffixes] the private suffixes that a feed load skipped */
function describeSuffixes(suffixes) {
  if (!suffixes) {
    return "";
  }
  const shown = suffixes.slice(0, maxShownSuffixes).join(", ");
  return ` Hosts that unrelated sites share, such as ${shown}, are blocked only if you add them individually.`;
}

/** @param {import("./forms.js").FormValues} values */
async function saveBlocklist(values) {
  const path = getBlocklistPath(values.name);
  const feed = getElement("[name=feed]", HTMLInputElement).files?.[0];
  if (feed) {
    const { skipped, skippedSuffixes } = await sendRequest("PUT", path, feed);
    if (skipped) {
      showToast(
        `Skipped ${formatQuantity(skipped, "line")} naming no single site.${describeSuffixes(skippedSuffixes)}`,
      );
    }
  }
  const add = splitList(values.add, hostSeparator);
  const remove = splitList(values.remove, hostSeparator);
  if (add.length > 0 || remove.length > 0) {
    await sendRequest("PATCH", path, { add, remove });
  }
  reloadList();
}

/** @param {string} name */
const openEditDialog = (name) => openFormDialog("#edit", { name }, saveBlocklist);

/** @param {string} name */
function confirmRemoval(name) {
  confirmAction("Remove", name, "Links to its hosts work again.", async () => {
    await sendRequest("DELETE", getBlocklistPath(name));
    await reloadList();
  });
}

/** @param {{name: string, hosts: number, updatedAt: string}} blocklist */
function createBlocklistRow({ name, hosts, updatedAt }) {
  return createRow({
    icon: "block",
    title: [createElement("a", { href: getBlocklistPath(name) }, name)],
    details: [createElement("span", {}, formatQuantity(hosts, "host")), createTimeLabel(updatedAt, "changed ")],
    actions: [
      createIconButton("edit", "Edit", () => openEditDialog(name)),
      createIconButton("delete", "Remove", () => confirmRemoval(name)),
    ],
  });
}

const reloadList = initializeList({
  path: "/v1/blocklist",
  itemsField: "lists",
  createItemRow: createBlocklistRow,
  emptyState: ["block", "Nothing is blocked", "Block hosts one by one, or load a feed."],
});

getElement("#add").onclick = () => openEditDialog("manual");
