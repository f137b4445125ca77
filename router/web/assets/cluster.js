import { sendRequest } from "./api.js";
import { createElement, createSvgElement, getElement, setChildren } from "./dom.js";
import { formatCount, formatDuration, formatPercent, formatQuantity } from "./format.js";
import { formatError } from "./forms.js";
import { createBadge, createRow, createTimeLabel } from "./ui.js";

/**
 * @typedef {{name: string, location: string, control: boolean, partitions: number, share: number, target: number,
 *   up: boolean, latencyMs: number, problem?: string}} Shard
 * @typedef {{phase: string, started: string, rows: number, total: number, rate: number, secondsLeft: number,
 *   waiting?: string}} Move
 * @typedef {{name: string, lastSeen: string, silent: boolean}} ClusterNode
 * @typedef {{epoch: number, shards: Shard[], move?: Move, nodes: ClusterNode[], problem?: string}} ClusterStatus
 */

const movePhases = ["announce", "prepare", "copy", "verify", "clear"];
const pollIntervalMs = 2000;

/** The number of .shard-N classes in style.css. */
const shardColorCount = 6;

/** The gap between two arcs, as a share of the ring. */
const arcGapShare = 0.005;

/**
 * @param {Shard} shard
 * @param {number} index
 */
const getColorClass = (shard, index) => (shard.up ? `shard-${index % shardColorCount}` : "shard-down");

/**
 * @param {Shard[]} shards
 * @param {{countField: "partitions" | "target", radius: number, width: number}} ring
 */
function createArcs(shards, { countField, radius, width }) {
  const total = shards.reduce((sum, shard) => sum + shard[countField], 0);
  let start = 0;
  return shards.map((shard, index) => {
    const length = shard[countField];
    const gap = length < total ? Math.min(length / 2, total * arcGapShare) : 0;
    const arc = createSvgElement("circle", {
      class: getColorClass(shard, index),
      r: radius,
      pathLength: total,
      transform: "rotate(-90)",
      "stroke-width": width,
      "stroke-dasharray": `${length - gap} ${total}`,
      "stroke-dashoffset": -start,
    });
    start += length;
    return arc;
  });
}

/**
 * During a move, a thin outer ring shows the target distribution.
 * @param {ClusterStatus} status
 */
function createRingChart({ shards, move }) {
  return createSvgElement(
    "svg",
    { viewBox: "-100 -100 200 200", role: "img", "aria-label": "Each shard’s share of the ring" },
    ...createArcs(shards, { countField: "partitions", radius: 74, width: 24 }),
    ...(move ? createArcs(shards, { countField: "target", radius: 95, width: 6 }) : []),
    createSvgElement("text", { y: 4, class: "big" }, formatCount(shards.length)),
    createSvgElement("text", { y: 24 }, shards.length === 1 ? "shard" : "shards"),
  );
}

/**
 * @param {Shard} shard
 * @param {number} index
 */
function createShardRow(shard, index) {
  const colorDot = createSvgElement("circle", { class: getColorClass(shard, index), r: 3, "stroke-width": 7 });
  const health = shard.up ? createBadge(`Up · ${shard.latencyMs.toFixed(1)} ms`, "good") : createBadge("Down", "bad");
  const targetCount = shard.target !== shard.partitions && ` → ${formatCount(shard.target)}`;
  return createRow({
    icon: createSvgElement("svg", { viewBox: "-8 -8 16 16", class: "icon" }, colorDot),
    title: [createElement("b", {}, shard.name), health, shard.control && createBadge("Control")],
    details: [
      createElement("span", {}, formatQuantity(shard.partitions, "partition"), targetCount),
      createElement("span", { class: "truncate" }, shard.problem ?? shard.location),
    ],
    actions: [createElement("b", {}, formatPercent(shard.share))],
  });
}

/** @param {ClusterNode} node */
function createNodeRow(node) {
  const health = node.silent ? createBadge("Silent", "bad") : createBadge("Reporting", "good");
  return createRow({
    icon: "node",
    title: [createElement("b", {}, node.name), health],
    details: [createTimeLabel(node.lastSeen, "seen ")],
  });
}

/** @param {Move} move */
function createMoveProgress(move) {
  const phaseBadges = movePhases.map((phase) => createBadge(phase, phase === move.phase ? "good" : ""));
  return [
    createElement(
      "div",
      { class: "heading" },
      createElement("h2", {}, "A move is in progress"),
      createElement("div", { class: "actions" }, ...phaseBadges),
    ),
    createElement("progress", {
      "aria-label": "Rows done in this phase",
      max: move.total || 1,
      value: move.total ? move.rows : undefined,
    }),
    createElement(
      "p",
      { class: "muted" },
      formatQuantity(move.rows, "row"),
      move.total > 0 && ` of about ${formatCount(move.total)}`,
      ` · ${formatCount(move.rate)} a second · `,
      move.secondsLeft > 0 && `${formatDuration(move.secondsLeft)} left · `,
      createTimeLabel(move.started, "started "),
    ),
    move.waiting && createElement("p", { class: "banner" }, `Waiting: ${move.waiting}`),
  ];
}

/** @param {ClusterStatus} status */
function renderStatus(status) {
  const shardCount = formatQuantity(status.shards.length, "shard");
  const nodeCount = formatQuantity(status.nodes.length, "node");
  getElement("#summary").textContent = `${shardCount}, ${nodeCount}, ring epoch ${status.epoch}.`;
  setChildren(getElement("#ring"), createRingChart(status));
  setChildren(getElement("#shards"), ...status.shards.map(createShardRow));
  setChildren(getElement("#nodes"), ...status.nodes.map(createNodeRow));
  getElement("#move").hidden = !status.move;
  if (status.move) {
    setChildren(getElement("#move"), ...createMoveProgress(status.move));
  }
  setWarning(status.problem ?? "");
}

/** @param {string} text empty to hide the warning */
function setWarning(text) {
  const banner = getElement("#problem");
  banner.textContent = text;
  banner.hidden = !text;
}

async function pollStatus() {
  try {
    renderStatus(await sendRequest("GET", "/v1/shards"));
  } catch (error) {
    setWarning(formatError(error));
  }
  // A hidden tab gets no animation frames, so it stops polling.
  setTimeout(() => requestAnimationFrame(pollStatus), pollIntervalMs);
}

pollStatus();
