package router

import (
	"strings"

	"terse/router/request"
)

// RouteTable maps each route, in OpenAPI's notation, to whether it requires authentication.
func (s *Server) RouteTable() map[string]bool { return describeRoutes(s.routes) }

// WebRouteTable is the web app's part of RouteTable.
func (s *Server) WebRouteTable() map[string]bool {
	return describeRoutes(newRouteTable(s.newWebAppGroups()))
}

func describeRoutes(table routeTable) map[string]bool {
	requiresAuthentication := map[string]bool{}
	for _, route := range table.all {
		name := route.Method + " " + strings.ReplaceAll(route.Pattern, ":*}", "}")
		requiresAuthentication[name] = route.Access == request.Authenticated
	}
	return requiresAuthentication
}
