// The server shows this page again when the token in its address is wrong.
import { byId } from "./page.js";

if (new URLSearchParams(location.search).has("token")) {
  byId("problem").hidden = false;
  byId("token").setAttribute("aria-invalid", "true");
  history.replaceState(null, "", location.pathname);
}
