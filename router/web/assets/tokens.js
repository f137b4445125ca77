import { sendRequest } from "./api.js";
import { createElement, getElement } from "./dom.js";
import { confirmAction, openFormDialog } from "./forms.js";
import { initializeList } from "./list.js";
import { createBadge, createExpiryLabel, createIconButton, createRow, createTimeLabel, showResult } from "./ui.js";

/** @typedef {{id: string, owner: string, role: string, name?: string, createdAt: string, expiresAt?: string}} Token */

/** @param {import("./forms.js").FormValues} values */
async function createToken(values) {
  const { token, owner } = await sendRequest("POST", "/v1/tokens", {
    ...values,
    expiresIn: values.expiresIn || undefined,
  });
  getElement("#edit", HTMLDialogElement).close();
  showResult({ text: token, caption: `The token of ${owner}. Copy it now: it is not shown again.` });
  reloadList();
}

/** @param {Token} token */
function confirmRevocation(token) {
  const consequence = "Whatever uses it is rejected from now on, sessions included.";
  confirmAction("Revoke", `this token of ${token.owner}`, consequence, async () => {
    await sendRequest("DELETE", `/v1/tokens/${token.id}`);
    await reloadList();
  });
}

/** @param {Token} token */
function createTokenRow(token) {
  return createRow({
    icon: "key",
    title: [
      createElement("b", {}, token.owner),
      token.name && createElement("bdi", { class: "muted" }, token.name),
      createBadge(token.role, token.role === "admin" ? "warn" : ""),
    ],
    details: [
      createElement("code", {}, token.id),
      createTimeLabel(token.createdAt),
      createExpiryLabel(token.expiresAt),
    ],
    actions: [createIconButton("delete", "Revoke", () => confirmRevocation(token))],
  });
}

const reloadList = initializeList({
  path: "/v1/tokens",
  itemsField: "tokens",
  createItemRow: createTokenRow,
  emptyState: ["key", "No tokens", "Make one for each person or program."],
});

getElement("#add").onclick = () => openFormDialog("#edit", {}, createToken);
