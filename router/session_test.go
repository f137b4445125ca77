package router_test

import (
	"net/http"
	"strings"
	"testing"

	"terse/internal/testutil"
	"terse/router/routertest"
	"terse/router/web"
)

const sameOriginHeader = "Sec-Fetch-Site: same-origin"

// getCookieHeader returns a Cookie header with the last non-empty cookie that response set.
func getCookieHeader(response routertest.Response) (header string) {
	for _, line := range response.Header.Values("Set-Cookie") {
		if cookie, err := http.ParseSetCookie(line); err == nil && cookie.Value != "" {
			header = "Cookie: " + cookie.Name + "=" + cookie.Value
		}
	}
	return header
}

func signIn(client routertest.Client) string {
	return getCookieHeader(client.WithToken("").Do("POST /-/session", object{"token": client.Token}, sameOriginHeader).
		ExpectStatus(204))
}

func TestSessionLifecycleAcrossNodes(t *testing.T) {
	routertest.EachBackend(t, options{}, func(t *testing.T, node *routertest.Node) {
		peer := node.StartPeer().WithToken("")
		issued := node.Do("POST /v1/tokens", object{"owner": "ada"})
		ada := node.WithToken(issued.GetField("token"))
		public := node.UploadPaste("", "for all")
		first, second := signIn(ada), signIn(ada)
		peer.Do("GET /v1/me", nil, first).ExpectStatus(200, "ada")
		peer.Do("GET /-/tokens", nil, first).ExpectStatus(403)
		node.WithToken("").Do("DELETE /-/session", nil, first, sameOriginHeader).ExpectStatus(204)
		peer.Do("GET /v1/me", nil, first).ExpectStatus(401)
		third := signIn(ada)
		peer.Do("POST /-/session", object{"token": ada.Token}, third, sameOriginHeader).ExpectStatus(204)
		peer.Do("GET /v1/me", nil, third).ExpectStatus(401, "ended")
		peer.Do("GET /v1/me", nil, second).ExpectStatus(200)
		node.Do("DELETE /v1/tokens/"+issued.GetField("id"), nil).ExpectStatus(204)
		peer.Do("GET /v1/me", nil, second).ExpectStatus(401, "revoked")
		peer.Do("GET "+public, nil, second).ExpectStatus(200, "for all")

		link, err := node.Server.CreateInvitationURL(t.Context(), node.Token)
		testutil.RequireNoError(t, err)
		_, code, _ := strings.Cut(link, "#")
		admin := getCookieHeader(peer.Do("POST /-/session", object{"code": code}, sameOriginHeader).ExpectStatus(204))
		peer.Do("POST /-/session", object{"code": code}, sameOriginHeader).ExpectStatus(401, "used already")
		supplied, _ := node.Server.Tokens.Authenticate(t.Context(), node.Token)
		peer.Do("DELETE /v1/tokens/"+supplied.TokenID, nil, admin, sameOriginHeader).ExpectStatus(204)
		peer.Do("GET /v1/me", nil, admin).ExpectStatus(401, "revoked")
	})
}

func TestSessionRejectsCrossOriginRequests(t *testing.T) {
	node := routertest.Start(t, options{})
	client := node.WithToken("")
	cookie := signIn(node.Client)
	private := node.UploadPaste("?visibility=private", "mine")
	for _, from := range []string{
		"Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site", "Origin: http://127.0.0.1:1", "Origin: null",
		"Accept: */*",
	} {
		client.Do("POST /v1/links", object{"url": exampleURL}, cookie, from).ExpectStatus(403)
		client.Do("POST /-/session", object{"token": node.Token}, from).ExpectStatus(403)
		client.Do("DELETE /-/session", nil, cookie, from).ExpectStatus(403)
	}
	client.Do("POST /v1/links", object{"url": exampleURL}, cookie, "Origin: "+node.URL).ExpectStatus(201)
	const crossSite, navigation = "Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"
	client.Do("GET /v1/me", nil, cookie, crossSite, navigation).ExpectStatus(403)
	client.Do("GET "+private, nil, cookie, crossSite).ExpectStatus(404)
	client.Do("GET "+private, nil, cookie, crossSite, navigation).ExpectStatus(200)
	client.Visit(node.Shorten(object{"url": exampleURL, "visibility": "token"}), cookie, crossSite, navigation).
		ExpectRedirect(exampleURL)

	once := node.Shorten(object{"url": exampleURL, "visibility": "token", "maxClicks": 1})
	burn := node.UploadPaste("?visibility=private&burn", "once")
	client.Visit(once, cookie, crossSite, navigation).ExpectStatus(200, "<button>")
	client.Do("POST /"+once, nil, cookie, crossSite, navigation).ExpectStatus(403)
	client.Do("POST /"+once, nil, cookie, sameOriginHeader).ExpectStatus(303)
	client.Do("GET "+burn+"/view", nil, cookie, crossSite, navigation).ExpectStatus(200, "<button>")
	client.Do("POST "+burn+"/view", nil, cookie, crossSite, navigation).ExpectStatus(404)
	client.Do("POST "+burn+"/reveal", nil, cookie, sameOriginHeader).ExpectStatus(200, "once")

	setCookie := client.Do("POST /-/session", object{"token": node.Token}, "Host: sho.example",
		"Origin: https://sho.example").Header.Get("Set-Cookie")
	actual, err := http.ParseSetCookie(setCookie)
	if err != nil || !actual.Secure || !actual.HttpOnly || actual.SameSite != http.SameSiteLaxMode ||
		!strings.HasPrefix(setCookie, "__Host-") {
		t.Errorf("Set-Cookie over HTTPS is %q, expected __Host-, Secure, HttpOnly and SameSite=Lax", setCookie)
	}
}

func TestAPIListenKeepsAssetsAndPastesPublic(t *testing.T) {
	node := routertest.Start(t, options{Config: `api_listen = "localhost:0"`})
	api := routertest.NewClient(t, "http://"+node.Server.Config.APIListen, node.Token)
	api.Visit("").ExpectStatus(200, "Sign in")
	node.Visit("").ExpectStatus(404)
	style := web.AssetPath + web.GetAssetVersion() + "/style.css"
	id := api.Do("POST /pastes", object{"text": "text"}, routertest.JSONContentType).GetField("id")
	node.Visit("pastes/"+id+"/view").ExpectStatus(200, style)
	tag := node.Visit(style[1:], "Accept-Encoding: gzip").
		ExpectStatus(200).ExpectHeader("Content-Encoding", "gzip").Header.Get("ETag")
	node.Visit(style[1:], "If-None-Match: "+tag).ExpectStatus(304)
	node.Visit("-/assets/older/style.css").ExpectStatus(200).ExpectHeader("Cache-Control", "no-cache")
}
