import { ApiError, appendQuery, createIdempotentSender, sendRequest } from "./api.js";
import { copyToClipboard, createElement, createIcon, getElement, setChildren } from "./dom.js";
import { formatSize } from "./format.js";
import { confirmAction, setSubmitHandler, showError } from "./forms.js";
import { initializeList } from "./list.js";
import { createBadge, createExpiryLabel, createIconButton, createRow, createTimeLabel, showResult } from "./ui.js";

/**
 * @typedef {{id: string, viewUrl: string, title?: string, language?: string, visibility: string, burn?: boolean,
 *   hasPassword?: boolean, size: number, createdAt: string, expiresAt: string}} Paste
 */

const form = getElement("#editor", HTMLFormElement);
const textArea = getElement("textarea", HTMLTextAreaElement);
const fileInput = getElement("#file", HTMLInputElement);
const sendCreateRequest = createIdempotentSender(form);

/**
 * A file bypasses the text area, which would normalize its line endings.
 * @type {File | undefined}
 */
let attachedFile;

/**
 * The session cookie is valid only on this origin, which differs from viewUrl's if api_listen is set.
 * @param {Paste} paste
 */
const getViewPath = (paste) => `/pastes/${paste.id}/view`;

/** @param {Paste} paste */
function confirmDeletion(paste) {
  confirmAction("Delete", paste.title ?? "this paste", "Its text is erased. This cannot be undone.", async () => {
    await sendRequest("DELETE", `/pastes/${paste.id}`);
    getElement("#result").hidden = true;
    reloadList();
  });
}

/** @param {Paste} paste */
function createPasteRow(paste) {
  return createRow({
    icon: "text",
    title: [
      createElement("a", { href: getViewPath(paste), dir: "auto" }, paste.title ?? paste.id),
      paste.visibility === "private" && createBadge("Private"),
      paste.hasPassword && createBadge("Password"),
      paste.burn && createBadge("Burns after reading", "warn"),
    ],
    details: [
      createElement("span", {}, formatSize(paste.size)),
      paste.language && createElement("span", {}, paste.language),
      createTimeLabel(paste.createdAt),
      createExpiryLabel(paste.expiresAt),
    ],
    actions: [
      createIconButton("copy", "Copy the URL", () => copyToClipboard(paste.viewUrl)),
      createIconButton("delete", "Delete", () => confirmDeletion(paste)),
    ],
  });
}

/** @param {File | undefined} file undefined to remove the attachment */
function setAttachedFile(file) {
  const maxSize = Number(form.dataset.limit);
  if (file && file.size > maxSize) {
    const message = `a paste is limited to ${formatSize(maxSize)}, and this file has ${formatSize(file.size)}`;
    showError(form, new ApiError(message, "text"));
    return;
  }
  attachedFile = file;
  textArea.required = !file;
  getElement("label:has(textarea)").hidden = Boolean(file);
  getElement("#attached").hidden = !file;
  fileInput.value = "";
  form.dispatchEvent(new Event("input"));
  if (!file) {
    return;
  }
  setChildren(
    getElement("#attached"),
    createIcon("text"),
    createElement("strong", {}, file.name),
    createElement("p", {}, `${formatSize(file.size)}, stored byte for byte`),
    createElement("button", { type: "button", click: () => setAttachedFile(undefined) }, "Remove"),
  );
  const extension = file.name.match(/\.(\w{1,10})$/)?.[1] ?? "";
  getElement("[name=title]", HTMLInputElement).value ||= file.name;
  getElement("[name=language]", HTMLInputElement).value ||= extension;
}

/**
 * Returns undefined if the file is not valid UTF-8, which JSON cannot carry.
 * @param {File} file
 */
async function readUtf8Text(file) {
  const bytes = await file.arrayBuffer();
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

/**
 * Prefers a JSON body, which keeps the title out of the URL.
 * @param {import("./forms.js").FormValues} values
 * @returns {Promise<Paste>}
 */
async function uploadPaste({ title, language, visibility, expiresIn, burn, password }) {
  const options = { title, language, visibility, expiresIn };
  const text = attachedFile ? await readUtf8Text(attachedFile) : textArea.value; // value always has LF line endings
  if (!attachedFile || text !== undefined) {
    return sendCreateRequest("/pastes", { ...options, burn: Boolean(burn), password, text });
  }
  // A header value is a string of bytes, so the password is encoded as UTF-8 first.
  const headers = { "Terse-Password": String.fromCharCode(...new TextEncoder().encode(password)) };
  const path = appendQuery("/pastes", { ...options, burn: burn && "1", raw: "1" });
  return sendCreateRequest(path, attachedFile, headers);
}

const reloadList = initializeList({
  path: "/pastes",
  itemsField: "pastes",
  query: { limit: "25" },
  createItemRow: createPasteRow,
  emptyState: ["text", "No pastes yet", "Those that you create are listed here until they expire."],
});

getElement("#choose").onclick = () => fileInput.click();
fileInput.onchange = () => setAttachedFile(fileInput.files?.[0]);

document.ondragover = (event) => {
  if (event.dataTransfer?.types.includes("Files")) {
    event.preventDefault();
  }
};

document.ondrop = (event) => {
  const file = event.dataTransfer?.files[0];
  if (file) {
    event.preventDefault();
    setAttachedFile(file);
  }
};

textArea.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    form.requestSubmit();
  }
});

setSubmitHandler(form, async (values) => {
  const paste = await uploadPaste(values);
  form.reset();
  setAttachedFile(undefined);
  if (paste.burn) {
    showResult({ text: paste.viewUrl, caption: "It can be read once, so pass it on without opening it." });
  } else {
    const openButton = createElement("a", { class: "button", href: getViewPath(paste) }, "Open");
    showResult({ text: paste.viewUrl, caption: "Your paste is ready.", action: openButton });
  }
  reloadList();
});
