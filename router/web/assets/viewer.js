// The optional features of a paste's page: copying, and links to a range of lines.
import { copyToClipboard, getElement, showToast } from "./dom.js";

const code = getElement("#text");
const lineNumbers = getElement(".numbers");
const copyButton = getElement("#copy");

/** Downloads the text if the page shows a truncated or sanitized version. */
async function getOriginalText() {
  if ("exact" in code.dataset) {
    return code.textContent ?? "";
  }
  const response = await fetch(getElement("#download", HTMLAnchorElement).href);
  if (!response.ok) {
    throw new Error(`the server responded with status ${response.status}`);
  }
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(await response.arrayBuffer());
}

/** Highlights the lines that a fragment such as #L3-L7 names, and returns their number elements. */
function highlightLineRange() {
  for (const line of lineNumbers.querySelectorAll(".marked")) {
    line.classList.remove("marked");
  }
  const [, firstLine, lastLine] = location.hash.match(/^#L(\d+)-L(\d+)$/) ?? [];
  const lines = firstLine ? [...lineNumbers.children].slice(Number(firstLine) - 1, Number(lastLine)) : [];
  for (const line of lines) {
    line.classList.add("marked");
  }
  return lines;
}

/** @param {MouseEvent} event */
function extendLineRange(event) {
  const anchorLine = location.hash.match(/^#L(\d+)/)?.[1];
  if (!event.shiftKey || !anchorLine || !(event.target instanceof HTMLAnchorElement)) {
    return;
  }
  event.preventDefault();
  const bounds = [Number(anchorLine), Number(event.target.textContent)];
  location.hash = `L${Math.min(...bounds)}-L${Math.max(...bounds)}`;
}

copyButton.hidden = false;
copyButton.onclick = () =>
  getOriginalText()
    .then(copyToClipboard)
    .catch((error) => showToast(`Not copied: ${error.message}`));
lineNumbers.addEventListener("click", extendLineRange);
addEventListener("hashchange", highlightLineRange);
highlightLineRange()[0]?.scrollIntoView({ block: "center" });
