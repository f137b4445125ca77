package linkfile

import "slices"

// A layout describes the header of a known tool's export. It maps headings that are
// too ambiguous to map in other files, such as "source". All its headings are normalized.
type layout struct {
	name string
	// A header matches if it has every required heading and one of the markers. No
	// marker is needed if markers is empty, or if the header has no other headings.
	required, markers []string
	columns           map[string]column
	// redundant headings look like restrictions, but only repeat a mapped column.
	redundant []string
}

// layouts are tried in order.
var layouts = []layout{{
	name:     "WordPress Redirection",
	required: []string{"source", "target", "regex"},
	columns: map[string]column{
		"source": colKey, "code": colRedirectStatus, "status": colStatus,
		"regex": colRegex, "type": colActionType, "match": colMatchType,
	},
}, {
	name:     "YOURLS export plugin",
	required: []string{"source", "target"},
	markers:  []string{"hits"},
	columns:  map[string]column{"source": colKey},
}, {
	name:     "Kutt",
	required: []string{"address", "target"},
	markers:  []string{"visitcount", "expirein", "banned"},
	columns: map[string]column{
		"address": colKey, "description": colTitle, "expirein": colExpiresAt, "password": colForeignPassword,
	},
	redundant: []string{"bannedbyid"},
}, {
	name:     "Bitly",
	required: []string{"link", "destinationurl"},
	markers:  []string{"customlink", "engagements"},
	columns:  map[string]column{"status": colStatus},
}, {
	name:     "Bitly",
	required: []string{"bitlink"},
	columns:  map[string]column{"status": colStatus},
}, {
	name:     "Terse",
	required: []string{"key", "url"},
	columns:  map[string]column{"status": colStatus},
}}

// findLayout returns the zero layout for a header that matches none.
func findLayout(names []string) layout {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return name == "" || name == normalizeHeading(headings[colImportLine][0]) ||
			name == normalizeHeading(headings[colImportError][0])
	})
	isPresent := func(name string) bool { return slices.Contains(names, name) }
	isMissing := func(name string) bool { return !isPresent(name) }
	for _, candidate := range layouts {
		if slices.ContainsFunc(candidate.required, isMissing) {
			continue
		}
		hasOnlyRequired := len(names) == len(candidate.required)
		if hasOnlyRequired || len(candidate.markers) == 0 || slices.ContainsFunc(candidate.markers, isPresent) {
			return candidate
		}
	}
	return layout{}
}
