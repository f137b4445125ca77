package web

import (
	"html/template"
	"io"
	"net/url"
	"slices"
	"time"

	"terse/internal/auth"
	"terse/internal/domain"
	"terse/internal/paste"
	"terse/internal/units"
)

// Paths that the router redirects or links to.
const (
	WelcomePath = "/-/welcome"
	ClusterPath = "/-/cluster"
)

// A Page is one page of the app. Its Name is that of its template and its script.
type Page struct {
	Path, Name, Title string
	// Tab is the Title of the navigation tab that is selected on this page.
	Tab string
	// Imports are the modules to preload, so that they are fetched in parallel with the script.
	Imports []string

	requiredRole auth.Role
	loadTemplate func() *template.Template
}

func newPage(path, name, title string, role auth.Role, imports ...string) Page {
	return Page{
		Path:         path,
		Name:         name,
		Title:        title,
		Tab:          title,
		Imports:      append(imports, "api", "dom", "format", "forms", "ui"),
		requiredRole: role,
		loadTemplate: newTemplateLoader("app.html", "head.html", "icons.html", "link-forms.html", name+".html"),
	}
}

func (p Page) withParentTab(tab string) Page {
	p.Tab = tab
	return p
}

// Pages are the pages of a signed-in user, in tab order.
var Pages = []Page{
	newPage("/", "links", "Links", auth.User, "link", "list"),
	newPage("/-/stats", "stats", "Clicks", auth.User, "link", "chart").withParentTab("Links"),
	newPage("/-/pastes", "pastes", "Pastes", auth.User, "list"),
	newPage("/-/tokens", "tokens", "Tokens", auth.Admin, "list"),
	newPage("/-/domains", "domains", "Domains", auth.Admin, "list"),
	newPage("/-/blocklist", "blocklist", "Blocklist", auth.Admin, "list"),
	newPage("/-/audit", "audit", "Audit", auth.Admin, "list"),
	newPage(ClusterPath, "cluster", "Cluster", auth.Monitor),
}

// SignInPage is shown instead of any page to a user who is not signed in.
var SignInPage = newPage(WelcomePath, "signin", "Sign in", "")

// AllowsRole reports whether role may open the page.
func (p Page) AllowsRole(role auth.Role) bool { return role == auth.Admin || role == p.requiredRole }

// SanitizeReturnPath returns the path and query of rawURL if it names one of Pages, and
// otherwise "/". It prevents an open redirect after signing in.
func SanitizeReturnPath(rawURL string) string {
	parsed, err := url.Parse(rawURL)
	if err != nil || !slices.ContainsFunc(Pages, func(p Page) bool { return p.Path == parsed.Path }) {
		return "/"
	}
	return (&url.URL{Path: parsed.Path, RawQuery: parsed.Query().Encode()}).String()
}

// An App is the template data of a page, for one principal.
type App struct {
	Page
	Principal  auth.Principal
	OffersFlow bool
	Domains    []domain.Domain
	LinkStatus int
	Pastes     paste.Settings
}

// Render writes the page.
func (a App) Render(w io.Writer) error { return a.loadTemplate().Execute(w, a) }

// Tabs returns the pages to show in the navigation bar.
func (a App) Tabs() []Page {
	return slices.DeleteFunc(slices.Clone(Pages), func(page Page) bool {
		return page.Tab != page.Title || !page.AllowsRole(a.Principal.Role)
	})
}

// Languages returns the names of the languages that can be highlighted.
func (App) Languages() []string { return languages }

// A Lifetime is one choice of when a paste expires.
type Lifetime struct {
	Label    string
	Duration units.Duration
}

// Lifetimes returns the choices that the settings allow, including the default.
func (a App) Lifetimes() []Lifetime {
	choices := slices.DeleteFunc([]Lifetime{
		{"10 minutes", units.Duration(10 * time.Minute)},
		{"1 hour", units.Duration(time.Hour)},
		{"1 day", units.Duration(units.Day)},
		{"7 days", units.Duration(7 * units.Day)},
		{"30 days", units.Duration(30 * units.Day)},
		{"1 year", units.Duration(365 * units.Day)},
	}, func(l Lifetime) bool { return l.Duration > a.Pastes.MaxLifetime })
	defaultLifetime := a.Pastes.Lifetime
	if !slices.ContainsFunc(choices, func(l Lifetime) bool { return l.Duration == defaultLifetime }) {
		choices = append(choices, Lifetime{defaultLifetime.String(), defaultLifetime})
	}
	return choices
}
