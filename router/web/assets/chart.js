// The bar chart of clicks over time. Vertical positions are in pixels, and horizontal ones in percent.
import { createElement, createSvgElement } from "./dom.js";
import { formatCount, formatQuantity } from "./format.js";

/** @typedef {{label: string, value: number}} Point */

const plotTop = 10;
const plotBottom = 190;
const plotHeight = plotBottom - plotTop;
const dateBaseline = plotBottom + 20;
const chartHeight = plotBottom + 26;

/** A bar of at least one click stays visible at any scale. */
const minBarHeight = 2;

/** The share of a column's width that is left empty on each side of its bar. */
const barInset = 0.15;

/** Axis labels from this value up are abbreviated, to fit the margin. */
const minCompactValue = 10_000;

/**
 * Returns a round number that is at least maxValue, and even so that the middle grid line is an integer.
 * @param {number} maxValue
 */
function getAxisMax(maxValue) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(maxValue, 1)));
  const candidates = [1, 2, 3, 4, 5, 6, 8].map((step) => step * magnitude);
  return candidates.find((candidate) => candidate >= maxValue && candidate % 2 === 0) ?? 10 * magnitude;
}

/** @param {number} axisMax */
function createGrid(axisMax) {
  return [0, axisMax / 2, axisMax].flatMap((value) => {
    const y = plotBottom - (plotHeight * value) / axisMax;
    const label = value < minCompactValue ? formatCount(value) : value.toLocaleString("en", { notation: "compact" });
    return [
      createSvgElement("line", { x2: "100%", y1: y, y2: y }),
      createSvgElement("text", { x: -8, y: y + 4, "text-anchor": "end" }, label),
    ];
  });
}

/** @param {Point[]} points */
function createDateLabels(points) {
  return ["start", "middle", "end"].map((anchor, index) => {
    const { label } = points[Math.round((index * (points.length - 1)) / 2)];
    return createSvgElement("text", { x: `${50 * index}%`, y: dateBaseline, "text-anchor": anchor }, label);
  });
}

/**
 * The pointer or the arrow keys select a column, whose value the caption shows.
 * @param {Point[]} points
 */
export function createBarChart(points) {
  const axisMax = getAxisMax(Math.max(...points.map((point) => point.value)));
  const columnWidth = 100 / points.length;
  const caption = createElement("figcaption", { class: "muted", "aria-live": "polite" });
  let selectedIndex = 0;

  const columns = points.map(({ value }, index) => {
    const barHeight = value === 0 ? 0 : Math.max(minBarHeight, (plotHeight * value) / axisMax);
    const background = createSvgElement("rect", {
      class: "column-background",
      x: `${index * columnWidth}%`,
      width: `${columnWidth}%`,
      y: plotTop,
      height: plotHeight,
    });
    const bar = createSvgElement("rect", {
      x: `${(index + barInset) * columnWidth}%`,
      width: `${(1 - 2 * barInset) * columnWidth}%`,
      y: plotBottom - barHeight,
      height: barHeight,
      rx: 2,
    });
    const attributes = { class: "column", "data-clicks": value, pointerenter: () => selectColumn(index) };
    return createSvgElement("g", attributes, background, bar);
  });

  /** @param {number} index */
  function selectColumn(index) {
    const point = points[index];
    if (!point) {
      return;
    }
    columns[selectedIndex].classList.remove("selected");
    columns[index].classList.add("selected");
    selectedIndex = index;
    caption.textContent = `${point.label} (UTC): ${formatQuantity(point.value, "click")}`;
  }

  const shapes = [...createGrid(axisMax), ...columns, ...createDateLabels(points)];
  const plot = createSvgElement("svg", { height: chartHeight, "aria-hidden": true }, ...shapes);
  const attributes = { class: "chart", tabindex: 0, "aria-label": "Clicks over time. The arrow keys read each bar." };
  const figure = createElement("figure", attributes, plot, caption);
  figure.onkeydown = ({ key }) => {
    if (key === "ArrowRight") {
      selectColumn(selectedIndex + 1);
    } else if (key === "ArrowLeft") {
      selectColumn(selectedIndex - 1);
    }
  };
  selectColumn(points.length - 1);
  return figure;
}
