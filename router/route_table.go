package router

import (
	"github.com/fasthttp/router/radix"
	"github.com/valyala/fasthttp"

	"terse/router/request"
)

// A routeTable finds the route for a method and a path.
type routeTable struct {
	all          []request.Route
	treeByMethod map[string]*radix.Tree
}

// matchedRouteKey is the user value key under which a tree's handler stores its route.
type matchedRouteKey struct{}

func newRouteTable(groups []handlerGroup) routeTable {
	table := routeTable{treeByMethod: map[string]*radix.Tree{}}
	for _, group := range groups {
		table.all = append(table.all, group.Routes()...)
	}
	for _, route := range table.all {
		if table.treeByMethod[route.Method] == nil {
			table.treeByMethod[route.Method] = radix.New()
		}
		// A tree can hold only fasthttp handlers, so this one just records which route matched.
		table.treeByMethod[route.Method].Add(route.Pattern, func(httpCtx *fasthttp.RequestCtx) {
			httpCtx.SetUserValue(matchedRouteKey{}, &route)
		})
	}
	return table
}

// findRoute returns nil if no route matches. Otherwise it stores the path parameters in httpCtx.
func (t routeTable) findRoute(httpCtx *fasthttp.RequestCtx, method, path string, publicOnly bool) *request.Route {
	if method == fasthttp.MethodHead {
		method = fasthttp.MethodGet
	}
	tree := t.treeByMethod[method]
	if tree == nil {
		return nil
	}
	recordMatch, _ := tree.Get(path, httpCtx)
	if recordMatch == nil {
		return nil
	}
	recordMatch(httpCtx)
	route := httpCtx.UserValue(matchedRouteKey{}).(*request.Route)
	if publicOnly && route.Access != request.Public {
		return nil
	}
	return route
}

// listMethods returns the methods that have a route for path.
func (t routeTable) listMethods(httpCtx *fasthttp.RequestCtx, path string, publicOnly bool) []string {
	var methods []string
	for method := range t.treeByMethod {
		if t.findRoute(httpCtx, method, path, publicOnly) != nil {
			methods = append(methods, method)
		}
	}
	return methods
}
