package router

import (
	"slices"
	"time"

	"terse/router/api"
	"terse/router/compat"
	"terse/router/request"
	"terse/router/web"
)

// A handlerGroup holds the services that its handlers call.
type handlerGroup interface {
	Routes() []request.Route
}

// createHandlers connects the node's services to every handler, and builds the route table.
func (s *Server) createHandlers() {
	s.errorMapper = request.NewErrorMapper(s.Log)
	s.authenticator = &web.Authenticator{
		Tokens:  s.Tokens,
		Cookies: &web.Cookies{BaseURL: s.Config.BaseURL, GetClusterID: s.Store.ID},
	}
	s.visits = &visitHandler{
		links:         s.Links,
		clicks:        s.Clicks,
		authenticator: s.authenticator,
		now:           s.Now,
		proxies:       s.Config.TrustedProxies,
		countryHeader: s.Config.Stats.CountryHeader,
		requiresToken: s.Config.Links.RequireToken,
	}
	pasteReader := &api.PasteReader{
		Pastes:          s.Pastes,
		Identify:        s.authenticator.Identify,
		Proxies:         s.Config.TrustedProxies,
		DownloadTimeout: time.Duration(s.Config.Pastes.DownloadTimeout),
	}
	pastes := &api.PasteHandlers{
		Pastes:   s.Pastes,
		Reader:   pasteReader,
		Settings: s.Config.Pastes,
		BaseURL:  s.Config.BaseURL,
	}
	s.checkUploadHeaders = pastes.CheckUploadHeaders

	groups := []handlerGroup{
		&api.LinkHandlers{Links: s.Links, Errors: s.errorMapper},
		&api.TransferHandlers{Transfer: s.Transfer, Errors: s.errorMapper},
		pastes,
		&api.DomainHandlers{Domains: s.Domains},
		&api.AccessHandlers{Tokens: s.Tokens, Owners: s.Owners, Audit: s.Audit},
		&api.BlocklistHandlers{Blocklist: s.Blocklist, Log: s.Log},
		&api.ShardHandlers{Resharder: s.Resharder, Audit: s.Audit, GetClusterID: s.Store.ID},
		&api.BackupHandlers{Backups: s.Backups, Log: s.Log},
		&api.IndexHandlers{Reindexer: s.Reindexer},
		&compat.ShortFormHandlers{Links: s.Links},
		&compat.ShlinkHandlers{
			Links:          s.Links,
			Tokens:         s.Tokens,
			Errors:         s.errorMapper,
			CheckReadiness: s.checkReadiness,
		},
		&web.ViewerHandlers{Reader: pasteReader, Viewer: web.NewViewer()},
		&serviceHandlers{metrics: s.Metrics, checkReadiness: s.checkReadiness},
		openAPIHandlers{},
	}
	s.routes = newRouteTable(slices.Concat(groups, s.newWebAppGroups()))
}

func (s *Server) newWebAppGroups() []handlerGroup {
	return []handlerGroup{
		&web.PageHandlers{
			Authenticator:     s.authenticator,
			Domains:           s.Domains,
			HasOIDCSignIn:     s.Tokens.SupportsFlow(),
			DefaultLinkStatus: s.Config.Links.Status,
			PasteSettings:     s.Config.Pastes,
		},
		&web.SessionHandlers{Tokens: s.Tokens, Cookies: s.authenticator.Cookies, BaseURL: s.Config.BaseURL},
	}
}
