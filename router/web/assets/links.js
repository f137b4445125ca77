import { createIdempotentSender } from "./api.js";
import { createElement, getElement } from "./dom.js";
import { setSubmitHandler } from "./forms.js";
import { createLinkRow, getLinkPath, openQrDialog, parseLinkFields } from "./link.js";
import { initializeList } from "./list.js";
import { showResult } from "./ui.js";

/** @import { Link } from "./link.js" */

const form = getElement("#shorten", HTMLFormElement);
const sendCreateRequest = createIdempotentSender(form);

const reloadList = initializeList({
  path: "/v1/links",
  itemsField: "links",
  query: { limit: "25", clicks: "true" },
  createItemRow: (/** @type {Link} */ link) => createLinkRow(link, handleLinkDeleted),
  emptyState: ["link", "No links yet", "Paste a URL above to make the first."],
});

function handleLinkDeleted() {
  getElement("#result").hidden = true;
  if (getElement("#list").childElementCount === 0) {
    reloadList();
  }
}

setSubmitHandler(form, async (values) => {
  const fields = Object.entries({ ...parseLinkFields(values), alias: values.alias, domain: values.domain });
  /** @type {Link} */
  const link = await sendCreateRequest("/v1/links", Object.fromEntries(fields.filter(([, value]) => value)));
  form.reset();
  showResult({
    text: link.shortUrl,
    caption: link.url,
    image: createElement("img", {
      class: "qr",
      src: getLinkPath(link, "/qr"),
      alt: "QR code of the short link",
      width: 88,
      height: 88,
    }),
    action: createElement("button", { click: () => openQrDialog(link) }, "QR code"),
  });
  reloadList();
});
