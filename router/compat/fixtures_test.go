package compat_test

import "terse/router/routertest"

type (
	object  = map[string]any
	options = routertest.Options
)

const exampleURL = "https://example.com/"
