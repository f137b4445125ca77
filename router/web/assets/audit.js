import { createElement } from "./dom.js";
import { initializeList } from "./list.js";
import { createBadge, createRow, createTimeLabel } from "./ui.js";

/**
 * @typedef {{at: string, actor: string, action: string, target: string, outcome: string,
 *   before?: Record<string, unknown>, after?: Record<string, unknown>}} AuditEvent
 */

/** @type {Record<string, string>} */
const iconByResource = { link: "link", paste: "text", token: "key", domain: "globe", blocklist: "block" };

/** @param {AuditEvent} event */
function createChangeList({ before = {}, after = {} }) {
  const entries = Object.keys({ ...before, ...after }).flatMap((name) => {
    const oldValue = JSON.stringify(before[name]);
    const newValue = JSON.stringify(after[name]);
    if (oldValue === newValue) {
      return [];
    }
    const deletion = oldValue && createElement("del", {}, oldValue);
    const insertion = newValue && createElement("ins", {}, newValue);
    return [createElement("dt", {}, name), createElement("dd", {}, deletion, " ", insertion)];
  });
  if (entries.length === 0) {
    return undefined;
  }
  const changes = createElement("dl", { class: "changes" }, ...entries);
  return createElement("details", {}, createElement("summary", {}, "Changes"), changes);
}

/** @param {AuditEvent} event */
function createEventRow(event) {
  const [resource] = event.action.split(".");
  return createRow({
    icon: iconByResource[resource] ?? "clock",
    title: [
      createElement("b", {}, event.action),
      createElement("bdi", {}, event.target),
      event.outcome !== "done" && createBadge(event.outcome, "warn"),
    ],
    details: [createElement("span", {}, `by ${event.actor}`), createTimeLabel(event.at), createChangeList(event)],
  });
}

initializeList({
  path: "/v1/audit",
  itemsField: "events",
  query: { limit: "50" },
  createItemRow: createEventRow,
  emptyState: ["clock", "Nothing has happened yet", "Edits, deletions and admins’ changes are recorded here."],
});
