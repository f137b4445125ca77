import { ApiError, sendRequest } from "./api.js";
import { getElement } from "./dom.js";
import { setSubmitHandler, showError } from "./forms.js";

const tokenForm = getElement("#signin", HTMLFormElement);
const oidcForm = document.forms.namedItem("oidc");
const isWelcomePage = location.pathname === "/-/welcome";
const invitationCode = location.hash.slice(1);

/** @param {{token: string} | {code: string}} credentials */
async function signIn(credentials) {
  await sendRequest("POST", "/-/session", credentials);
  if (isWelcomePage) {
    location.replace("/");
  } else {
    location.reload();
  }
}

setSubmitHandler(tokenForm, async ({ token }) => {
  try {
    await signIn({ token });
  } catch (error) {
    throw error instanceof ApiError && error.status === 401 ? new ApiError(error.message, "token") : error;
  }
});

if (oidcForm) {
  setSubmitHandler(oidcForm, async () => {
    const { url } = await sendRequest("POST", "/-/oidc", { then: location.pathname + location.search });
    location.assign(url);
  });
}

if (isWelcomePage && invitationCode) {
  history.replaceState(null, "", location.pathname);
  signIn({ code: invitationCode }).catch((error) => showError(tokenForm, error));
}
