import { sendRequest } from "./api.js";
import { createBarChart } from "./chart.js";
import { createElement, createSvgElement, getElement, setChildren } from "./dom.js";
import { formatCount, formatPercent } from "./format.js";
import { formatError } from "./forms.js";
import { createLinkRow, getLinkPath } from "./link.js";
import { showEmptyState } from "./ui.js";

/**
 * @typedef {Record<string, number>} Breakdown
 * @typedef {{clicks: number, bots: number, days: Breakdown, hours: Breakdown, referrers: Breakdown,
 *   countries: Breakdown, browsers: Breakdown, systems: Breakdown, devices: Breakdown}} Stats
 * @typedef {object} Resolution
 * @property {number} prefixLength how many characters of an ISO 8601 time identify a bucket
 * @property {Intl.DateTimeFormatOptions} labelFormat
 * @property {(bucketsAgo: number, now: Date) => number} getBucketTime
 */

const hourMs = 3_600_000;
const dayMs = 24 * hourMs;

/** The monthly chart of a new link still spans a year. */
const minMonthCount = 12;

/** @type {Record<"hour" | "day" | "month", Resolution>} */
const resolutions = {
  hour: {
    prefixLength: "YYYY-MM-DDThh".length,
    labelFormat: { weekday: "short", hour: "numeric" },
    getBucketTime: (bucketsAgo, now) => now.getTime() - bucketsAgo * hourMs,
  },
  day: {
    prefixLength: "YYYY-MM-DD".length,
    labelFormat: { month: "short", day: "numeric" },
    getBucketTime: (bucketsAgo, now) => now.getTime() - bucketsAgo * dayMs,
  },
  month: {
    prefixLength: "YYYY-MM".length,
    labelFormat: { month: "short", year: "numeric" },
    getBucketTime: (bucketsAgo, now) => Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - bucketsAgo),
  },
};

const regionNames = new Intl.DisplayNames("en", { type: "region" });

/**
 * Sums counts into the latest bucketCount buckets, oldest first.
 * @param {Breakdown} counts
 * @param {number} bucketCount
 * @param {Resolution} resolution
 */
function buildSeries(counts, bucketCount, { prefixLength, labelFormat, getBucketTime }) {
  /** @type {Breakdown} */
  const sums = {};
  for (const [time, count] of Object.entries(counts)) {
    const bucket = time.slice(0, prefixLength);
    sums[bucket] = (sums[bucket] ?? 0) + count;
  }
  const now = new Date();
  const formatter = new Intl.DateTimeFormat("en", { ...labelFormat, timeZone: "UTC" });
  return Array.from({ length: bucketCount }, (_, index) => {
    const date = new Date(getBucketTime(bucketCount - 1 - index, now));
    return { label: formatter.format(date), value: sums[date.toISOString().slice(0, prefixLength)] ?? 0 };
  });
}

/** @param {Breakdown} days */
function countMonths(days) {
  const now = Date.now();
  const firstClickTime = Math.min(now, ...Object.keys(days).map(Date.parse).filter(Boolean));
  return Math.max(minMonthCount, Math.ceil((now - firstClickTime) / (30 * dayMs)) + 1);
}

/**
 * @param {Stats} stats
 * @param {string} range a value of the #range radio buttons
 */
function getChartPoints(stats, range) {
  switch (range) {
    case "hours":
      return buildSeries(stats.hours, 48, resolutions.hour);
    case "month":
      return buildSeries(stats.days, 30, resolutions.day);
    case "quarter":
      return buildSeries(stats.days, 90, resolutions.day);
    default:
      return buildSeries(stats.days, countMonths(stats.days), resolutions.month);
  }
}

/** @param {string} code */
const getCountryName = (code) => (/^[A-Z]{2}$/.test(code) && regionNames.of(code)) || code;

/**
 * @param {string} title
 * @param {Breakdown} counts
 * @param {number} total
 * @param {(label: string) => string} formatLabel
 */
function createBreakdownCard(title, counts, total, formatLabel = String) {
  const descending = Object.entries(counts).sort((a, b) => b[1] - a[1]);
  const items = descending.map(([label, count]) => {
    const share = formatPercent(count / total);
    const bar = createSvgElement("rect", { width: share, height: "100%", rx: 6 });
    return createElement(
      "li",
      {},
      createSvgElement("svg", { "aria-hidden": true }, bar),
      createElement("bdi", { class: "truncate" }, formatLabel(label)),
      createElement("b", {}, formatCount(count)),
      createElement("span", { class: "muted" }, share),
    );
  });
  const content = items.length
    ? createElement("ol", { class: "shares" }, ...items)
    : createElement("p", { class: "muted" }, "No clicks yet.");
  return createElement("section", { class: "card" }, createElement("h2", {}, title), content);
}

/**
 * @param {string} label
 * @param {number} count
 */
function createTotal(label, count) {
  return createElement("div", {}, createElement("dt", {}, label), createElement("dd", {}, formatCount(count)));
}

/** @param {Stats} stats */
function renderChart(stats) {
  const range = getElement("#range :checked", HTMLInputElement).value;
  setChildren(getElement("#chart"), createBarChart(getChartPoints(stats, range)));
}

/** @param {Stats} stats */
function renderStats(stats) {
  setChildren(
    getElement("#totals"),
    createTotal("All clicks", stats.clicks),
    createTotal("Not bots", stats.clicks - stats.bots),
    createTotal("Bots", stats.bots),
  );
  getElement("#range").onchange = () => renderChart(stats);
  renderChart(stats);
  setChildren(
    getElement("#breakdowns"),
    createBreakdownCard("Referrers", stats.referrers, stats.clicks),
    createBreakdownCard("Countries", stats.countries, stats.clicks, getCountryName),
    createBreakdownCard("Browsers", stats.browsers, stats.clicks),
    createBreakdownCard("Systems", stats.systems, stats.clicks),
    createBreakdownCard("Devices", stats.devices, stats.clicks),
  );
  getElement("#stats").hidden = false;
}

const query = new URLSearchParams(location.search);
const linkName = { key: query.get("key") ?? "", domain: query.get("domain") ?? "" };
try {
  const [link, stats] = await Promise.all([
    sendRequest("GET", getLinkPath(linkName)),
    sendRequest("GET", getLinkPath(linkName, "/stats")),
  ]);
  const row = createLinkRow(link, () => location.assign("/"));
  setChildren(getElement("#list"), row);
  renderStats(stats);
} catch (error) {
  showEmptyState("chart", "Nothing to show", formatError(error));
}
