package linkfile

import (
	"fmt"
	"slices"
	"strings"
)

// ignoreField stands for colIgnored in the header of a rejects file.
const ignoreField = "ignore"

// An override is the user's choice of the column for one heading.
type override struct {
	target  column
	heading string
}

// parseOverride parses FIELD=HEADING.
func parseOverride(text string) (parsed override, valid bool) {
	fieldName, heading, _ := strings.Cut(text, "=")
	if normalizeHeading(heading) == "" {
		return override{}, false
	}
	if fieldName == ignoreField {
		return override{colIgnored, heading}, true
	}
	for target := range firstInternalColumn {
		if normalizeHeading(fieldName) == normalizeHeading(headings[target][0]) {
			return override{target, heading}, true
		}
	}
	return override{}, false
}

func (o override) String() string {
	if o.target == colIgnored {
		return ignoreField + "=" + o.heading
	}
	return headings[o.target][0] + "=" + o.heading
}

// parseOverrides checks Options.Columns and Options.IgnoredColumns.
func parseOverrides(options Options) ([]override, error) {
	var overrides []override
	for _, text := range options.Columns {
		parsed, valid := parseOverride(text)
		if !valid {
			var fieldNames []string
			for _, names := range headings[:firstInternalColumn] {
				fieldNames = append(fieldNames, names[0])
			}
			return nil, fmt.Errorf("--column %q is not FIELD=HEADING; the fields are %s",
				text, strings.Join(fieldNames, ", "))
		}
		overrides = append(overrides, parsed)
	}
	for _, heading := range options.IgnoredColumns {
		overrides = append(overrides, override{colIgnored, heading})
	}
	for i, current := range overrides {
		for _, earlier := range overrides[:i] {
			if normalizeHeading(earlier.heading) == normalizeHeading(current.heading) {
				return nil, fmt.Errorf("--column and --ignore-column name the heading %q twice", current.heading)
			}
			if earlier.target == current.target && current.target != colIgnored {
				return nil, fmt.Errorf("--column %s and --column %s set the same field", earlier, current)
			}
		}
	}
	return overrides, nil
}

// mapColumns finds each column's index. The user's overrides come first, then the
// layout's headings, then the general ones.
func (t *table) mapColumns(overrides []override) {
	t.readHeader(overrides)
	t.layout = findLayout(t.names)
	for target := range columnCount {
		t.cellIndex[target] = -1
	}
	for index, target := range t.overridden {
		if target != colIgnored {
			t.cellIndex[target] = index
		}
	}
	for _, name := range t.names {
		if target, known := t.layout.columns[name]; known {
			t.mapFirstHeading(target, name)
		}
	}
	// "url" and "link" are the destination only where no other heading is.
	for _, heading := range headings[colURL] {
		if !slices.Contains(headings[colShortURL], heading) {
			t.mapFirstHeading(colURL, heading)
		}
	}
	t.mapFirstHeading(colURL, headings[colURL]...)
	for target := range columnCount {
		if !slices.Contains(layoutOnlyColumns, target) {
			t.mapFirstHeading(target, headings[target]...)
		}
	}
}

// readHeader fills names and overridden. A rejects file's header carries the
// overrides of the run that wrote it, as FIELD=HEADING; those of this run take precedence.
func (t *table) readHeader(overrides []override) {
	isRejectsFile := slices.ContainsFunc(t.header, func(c cell) bool { return c.text == headings[colImportError][0] })
	t.overridden = map[int]column{}
	for index := range t.header {
		saved, isSaved := parseOverride(t.header[index].text)
		if isRejectsFile && isSaved {
			t.header[index].text = saved.heading
			isSuperseded := func(o override) bool { return o.target == saved.target && o.target != colIgnored }
			if !slices.ContainsFunc(overrides, isSuperseded) {
				t.overridden[index] = saved.target
			}
		}
		t.names = append(t.names, normalizeHeading(t.header[index].text))
	}
	for _, o := range overrides {
		if index := slices.Index(t.names, normalizeHeading(o.heading)); index >= 0 {
			t.overridden[index] = o.target
		}
	}
}

// mapFirstHeading maps target, unless it is mapped, to the first of candidates that is present and unused.
func (t *table) mapFirstHeading(target column, candidates ...string) {
	for _, heading := range candidates {
		index := slices.Index(t.names, normalizeHeading(heading))
		_, isOverridden := t.overridden[index]
		if !t.hasColumn(target) && index >= 0 && !isOverridden && !slices.Contains(t.cellIndex[:], index) {
			t.cellIndex[target] = index
		}
	}
}

// checkHeader rejects a missing or duplicate heading, and lists the unmapped ones.
func (t *table) checkHeader(overrides []override) error {
	for _, o := range overrides {
		if !slices.Contains(t.names, normalizeHeading(o.heading)) {
			return fmt.Errorf("--column or --ignore-column names %.80q, which is not in the header", o.heading)
		}
	}
	for index, name := range t.names {
		if slices.Contains(t.cellIndex[:], index) {
			continue
		}
		firstIndex := slices.Index(t.names, name)
		if name != "" && slices.Contains(t.cellIndex[:], firstIndex) {
			return fmt.Errorf("two columns are named %.80q; remove or rename one", t.header[index].text)
		}
		t.unmapped = append(t.unmapped, index)
		_, isIgnored := t.overridden[firstIndex]
		if !isIgnored && !slices.Contains(t.layout.redundant, name) && suggestsRestriction(t.header[index].text) {
			t.unmappedRestrictions = append(t.unmappedRestrictions, index)
		}
	}
	return nil
}

// reportMapping tells the user how each heading is read.
func (t *table) reportMapping(note func(string)) {
	var mapped, ignored []string
	for index, heading := range t.header {
		target := column(slices.Index(t.cellIndex[:], index))
		switch {
		case t.names[index] == "" || target == colImportLine || target == colImportError:
		case target == colIgnored:
			ignored = append(ignored, heading.text)
		case normalizeHeading(headings[target][0]) == t.names[index]:
			mapped = append(mapped, headings[target][0])
		default:
			mapped = append(mapped, override{target, heading.text}.String())
		}
	}
	label := "Columns"
	if t.layout.name != "" {
		label += " (" + t.layout.name + " layout)"
	}
	note(fmt.Sprintf("%s: %.2000s.", label, strings.Join(mapped, ", ")))
	if len(ignored) == 0 {
		return
	}
	note(fmt.Sprintf("These columns are not imported: %.500s.", strings.Join(ignored, ", ")))
	if !t.hasColumn(colKey) && !t.hasColumn(colShortURL) && !t.hasColumn(colCustomLink) {
		note(`No column is named "key" or "short URL", so every link gets a new key; --column key=HEADING names one.`)
	}
}
