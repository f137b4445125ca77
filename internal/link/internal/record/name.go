package record

import (
	"strconv"
	"strings"
)

// A Name identifies a link: its key and, unless it is on the default domain, a
// separator and its domain. It is also the link's cache key.
//
// A link's generation is the number of times that its alias was created before.
// A subject identifies one generation of a link: its name and, unless the
// generation is 0, a separator and that number. Clicks and uses are counted by
// subject, so that a recreated alias starts from zero.
type Name string

// No key or domain contains these separators.
const (
	DomainSeparator     = "\x00"
	generationSeparator = "\x01"
)

// NewName returns the name of key on domain, which is empty for the default domain.
func NewName(key, domain string) Name {
	if domain == "" {
		return Name(key)
	}
	return Name(key + DomainSeparator + domain)
}

// Split is the inverse of NewName.
func (n Name) Split() (key, domain string) {
	key, domain, _ = strings.Cut(string(n), DomainSeparator)
	return key, domain
}

// Key returns the name without its domain.
func (n Name) Key() string {
	key, _ := n.Split()
	return key
}

// Domain returns the name's domain, which is empty for the default domain.
func (n Name) Domain() string {
	_, domain := n.Split()
	return domain
}

// AppendGeneration extends name to a subject.
func AppendGeneration(name []byte, generation int64) []byte {
	if generation == 0 {
		return name
	}
	return strconv.AppendInt(append(name, generationSeparator...), generation, 10)
}

// FormatSubject returns the subject of r, which is stored under name.
func (r *Record) FormatSubject(name Name) string {
	return string(AppendGeneration([]byte(name), r.Generation))
}

// ParseSubject is the inverse of FormatSubject.
func ParseSubject(subject string) (name Name, generation int64) {
	nameText, generationText, hasGeneration := strings.Cut(subject, generationSeparator)
	if hasGeneration {
		generation, _ = strconv.ParseInt(generationText, 10, 64) // AppendGeneration wrote it
	}
	return Name(nameText), generation
}
