// A list that loads from the API one page at a time.
import { ApiError, appendQuery, sendRequest } from "./api.js";
import { createElement, getElement } from "./dom.js";
import { clearError, formatError, getFormValues, showError } from "./forms.js";
import { showEmptyState } from "./ui.js";

/** @import { FormValues } from "./forms.js" */

/**
 * @template T
 * @typedef {object} ListSource
 * @property {string} path
 * @property {string} itemsField the field of the response that holds the items
 * @property {FormValues} [query]
 * @property {(item: T) => HTMLElement} createItemRow
 * @property {[iconName: string, title: string, message: string]} emptyState
 */

/** A search may return empty pages. After this many in a row, the user must ask for more. */
const maxEmptyPages = 10;

/** The list reloads once typing in the filter has paused for this long. */
const filterDebounceMs = 200;

/**
 * Fills #list with the items that the form #filter selects.
 * @template T
 * @param {ListSource<T>} source
 * @returns {() => Promise<void>} reloads the list from its first page
 */
export function initializeList({ path, itemsField, query, createItemRow, emptyState }) {
  const list = getElement("#list");
  const moreButton = getElement("#more");
  const filterForm = document.forms.namedItem("filter");
  let latestLoadId = 0;

  /**
   * Skips empty pages, and stops early if a newer load has started.
   * @param {number} loadId
   * @param {FormValues} filter
   * @param {string} cursor
   * @returns {Promise<{items: T[], nextCursor: string}>}
   */
  async function fetchPage(loadId, filter, cursor) {
    for (let pageCount = 1; ; pageCount++) {
      const page = await sendRequest("GET", appendQuery(path, { ...query, ...filter, cursor }));
      const items = page[itemsField];
      cursor = page.next ?? "";
      if (loadId !== latestLoadId || items.length > 0 || !cursor || pageCount === maxEmptyPages) {
        return { items, nextCursor: cursor };
      }
    }
  }

  /**
   * @param {unknown} error
   * @param {boolean} isFirstPage
   */
  function showLoadError(error, isFirstPage) {
    list.ariaBusy = null;
    if (error instanceof ApiError && error.field && filterForm) {
      showError(filterForm, error);
      return;
    }
    if (isFirstPage) {
      list.replaceChildren();
      moreButton.hidden = true; // its cursor belongs to the previous filter
    }
    const reloadLink = createElement("a", { href: location.pathname + location.search }, "Reload");
    showEmptyState("block", "The list cannot be shown", formatError(error), " ", reloadLink);
  }

  /**
   * @param {T[]} items
   * @param {string} nextCursor
   */
  function appendItems(items, nextCursor) {
    const rows = items.map(createItemRow);
    list.append(...rows);
    if (document.activeElement === moreButton && rows.length > 0) {
      rows[0].tabIndex = -1;
      rows[0].focus({ preventScroll: true });
    }
    list.ariaBusy = null;
    requestAnimationFrame(() => setTimeout(() => performance.mark("listed"))); // after the rows are painted
    moreButton.hidden = !nextCursor;
    moreButton.onclick = () => loadPage(nextCursor);
  }

  /**
   * @param {FormValues} filter
   * @param {string} nextCursor
   */
  function updateEmptyState(filter, nextCursor) {
    if (list.childElementCount > 0) {
      getElement("#empty").hidden = true;
    } else if (nextCursor) {
      showEmptyState("search", "Nothing so far", "Show more searches further back.");
    } else if (Object.values(filter).some(Boolean)) {
      showEmptyState("search", "Nothing matches", "Try fewer filters.");
    } else {
      showEmptyState(...emptyState);
    }
  }

  async function loadPage(cursor = "") {
    latestLoadId++;
    const loadId = latestLoadId;
    const filter = filterForm ? getFormValues(filterForm) : {};
    const isFirstPage = !cursor;
    list.ariaBusy = "true";
    let page;
    try {
      page = await fetchPage(loadId, filter, cursor);
    } catch (error) {
      if (loadId === latestLoadId) {
        showLoadError(error, isFirstPage);
      }
      return;
    }
    if (loadId !== latestLoadId) {
      return;
    }
    if (isFirstPage) {
      list.replaceChildren();
    }
    appendItems(page.items, page.nextCursor);
    updateEmptyState(filter, page.nextCursor);
  }

  if (filterForm) {
    bindFilterToUrl(filterForm, loadPage);
  }
  loadPage();
  return () => loadPage();
}

/**
 * Fills the form from the page's query string, and writes each change back to it.
 * @param {HTMLFormElement} form
 * @param {() => unknown} onChange
 */
function bindFilterToUrl(form, onChange) {
  for (const [name, value] of new URLSearchParams(location.search)) {
    Object.assign(form.elements.namedItem(name) ?? {}, { value });
  }
  let debounceTimer = 0;
  form.onsubmit = (event) => event.preventDefault();
  form.oninput = () => {
    clearTimeout(debounceTimer);
    debounceTimer = setTimeout(() => {
      clearError(form);
      history.replaceState(null, "", appendQuery(location.pathname, getFormValues(form)));
      onChange();
    }, filterDebounceMs);
  };
}
