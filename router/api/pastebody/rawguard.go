package pastebody

import (
	"bytes"
	"errors"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"terse/internal/problem"
)

// maxFieldNameBytes fits the longest option name with every character escaped.
const maxFieldNameBytes = 80

var (
	accessOptions = []string{"visibility", "password", "burn"}
	// formOptions adds the expiry, whose names are too common in ordinary JSON to reject there.
	formOptions = slices.Concat(accessOptions, []string{"expiresIn", "expiresAt"})
)

// findOption returns the element of options that equals name in any letter case, or "".
func findOption(options []string, name string) string {
	for _, option := range options {
		if strings.EqualFold(option, name) {
			return option
		}
	}
	return ""
}

// RejectAccessFields returns a reader of a raw body that fails, at the latest in
// place of io.EOF, if the body has an access option as a form or JSON field.
// Stored as text, such a body would be public and include its own password.
// The whole body is scanned, in constant memory.
func RejectAccessFields(body io.Reader) io.Reader { return &accessFieldGuard{body: body} }

type accessFieldGuard struct {
	body      io.Reader
	form      formScanner
	json      jsonScanner
	multipart multipartScanner
}

func (g *accessFieldGuard) Read(buffer []byte) (int, error) {
	count, err := g.body.Read(buffer)
	g.form.scan(buffer[:count])
	g.json.scan(buffer[:count])
	g.multipart.scan(buffer[:count])
	if errors.Is(err, io.EOF) {
		g.form.finish()
	}
	switch {
	case g.json.option != "":
		return 0, newAccessFieldError("JSON", g.json.option)
	case g.form.option != "":
		return 0, newAccessFieldError("form", g.form.option)
	case g.multipart.option != "":
		return 0, newAccessFieldError("multipart", g.multipart.option)
	}
	return count, err
}

func newAccessFieldError(format, option string) error {
	return problem.New(problem.Unsupported,
		"the raw body has the %s field %q, which would be published as text and not applied: "+
			"send text and options as multipart/form-data (curl -F) or application/json, "+
			"or add ?raw=1 to paste the body as it is", format, option)
}

// A formScanner finds name=value after an ampersand or at the start of a body.
// curl -d joins its arguments without escaping them, so other fields may hold any
// bytes. To accept logs and source code that contain URLs, a field counts only if
// its value is on one line, and
//
//   - the body starts with a field, or
//   - its line starts with an ampersand, or
//   - its line is the last.
//
// A field after a question mark is taken for part of a URL, unless it is on a line that
// starts as a form does, or on a last line with no line break, as curl -d leaves it.
type formScanner struct {
	option string // the result

	name            []byte
	nameEnded       bool
	pastFirstField  bool
	startsWithField bool
	afterLineBreak  bool
	lineIsForm      bool   // the line starts with an ampersand
	currentOption   string // the option whose value is being scanned
	lineOption      string // an option on this line, which counts if the line is the last

	pastFirstLine bool
	inURLQuery    bool   // this line has had a question mark, and does not start as a form does
	isURLField    bool   // currentOption began while inURLQuery was set
	urlOption     string // such an option on this line, which counts if no line break follows
}

var formFieldName = regexp.MustCompile(`^[\w.%\[\]-]+$`)

func (s *formScanner) scan(data []byte) {
	for index := 0; index < len(data); index++ {
		if s.nameEnded && !s.afterLineBreak {
			skipCount := bytes.IndexAny(data[index:], "&?\r\n")
			if skipCount < 0 {
				return
			}
			index += skipCount
		}
		s.scanByte(data[index])
	}
}

func (s *formScanner) scanByte(char byte) {
	if char == '\r' || char == '\n' {
		s.endValuelessName()
		s.afterLineBreak = true
		return
	}
	if s.afterLineBreak {
		s.startLine(char)
	}
	if char == '?' && !s.lineIsForm && (s.pastFirstLine || !s.startsWithField) {
		s.inURLQuery = true
	}
	switch {
	case char == '&':
		s.endField()
		s.name = s.name[:0]
		s.nameEnded = false
		s.pastFirstField = true
	case s.nameEnded:
	case char == '=':
		s.endName()
	case len(s.name) == maxFieldNameBytes:
		s.nameEnded = true
	default:
		s.name = append(s.name, char)
	}
}

func (s *formScanner) startLine(firstChar byte) {
	s.afterLineBreak = false
	s.lineOption = ""
	s.pastFirstLine = true
	s.inURLQuery = false
	s.isURLField = false
	s.urlOption = ""
	s.lineIsForm = firstChar == '&'
	if !s.lineIsForm {
		s.currentOption = ""
	}
}

func (s *formScanner) endName() {
	s.nameEnded = true
	if !s.pastFirstField {
		s.startsWithField = formFieldName.Match(s.name)
	}
	if name, err := url.QueryUnescape(string(s.name)); err == nil {
		s.currentOption = findOption(formOptions, name)
		s.isURLField = s.inURLQuery
	}
}

// endValuelessName handles "&burn", which a query accepts without a value.
func (s *formScanner) endValuelessName() {
	if !s.nameEnded && s.startsWithField && string(s.name) == "burn" {
		s.currentOption = "burn"
		s.isURLField = s.inURLQuery
	}
	s.nameEnded = true
}

func (s *formScanner) endField() {
	s.endValuelessName()
	if s.currentOption == "" {
		return
	}
	if s.isURLField {
		s.urlOption = s.currentOption
		s.currentOption = ""
		return
	}
	s.lineOption = s.currentOption
	s.currentOption = ""
	if s.startsWithField || s.lineIsForm {
		s.option = s.lineOption
	}
}

func (s *formScanner) finish() {
	s.endField()
	if s.lineOption != "" {
		s.option = s.lineOption
	} else if s.urlOption != "" && !s.afterLineBreak {
		s.option = s.urlOption
	}
}

// A jsonScanner finds a member name, at any depth, in a body that starts with an
// object or an array of objects. It does not track strings: in valid JSON the
// quotes in a string are escaped and cannot match, and a body that a shell has
// made invalid must still be rejected.
type jsonScanner struct {
	option string // the result

	started, notJSON bool
	name             []byte
	inName           bool
	// quotesNames is false if a Windows shell has removed the double quotes.
	quotesNames bool
}

// jsonPrefixBytes may precede the first object. cmd.exe passes single quotes on.
const jsonPrefixBytes = byteOrderMark + " \t\r\n['"

func (s *jsonScanner) scan(data []byte) {
	for _, char := range data {
		switch {
		case s.notJSON:
			return
		case char == '{' || char == ',' && s.started:
			s.started = true
			s.inName = true
			s.name = s.name[:0]
		case !s.started:
			s.notJSON = strings.IndexByte(jsonPrefixBytes, char) < 0
		case !s.inName || char <= ' ':
		case char == ':':
			s.endName()
		case len(s.name) == maxFieldNameBytes:
			s.inName = false
		default:
			s.name = append(s.name, char)
		}
	}
}

func (s *jsonScanner) endName() {
	s.inName = false
	var buffer [maxFieldNameBytes]byte
	name, err := jsontext.AppendUnquote(buffer[:0], s.name)
	switch {
	case err == nil:
		s.quotesNames = true
	case s.quotesNames:
		return
	default:
		name = bytes.Trim(s.name, `'\"`)
	}
	if option := findOption(accessOptions, string(name)); option != "" {
		s.option = option
	}
}

// A multipartScanner finds a part's name in a multipart body that was sent with another Content-Type.
type multipartScanner struct {
	option string // the result

	line                        []byte // the first maxPartHeaderBytes of the current line
	pastFirstLine, notMultipart bool
}

// maxPartHeaderBytes fits a Content-Disposition header through an option's name. The rest of a line is ignored.
const maxPartHeaderBytes = 128

var partNameHeader = regexp.MustCompile(`^(?i)content-disposition:[\w -]+; *name="?(\w+)["\r;]`)

func (s *multipartScanner) scan(data []byte) {
	for line := range bytes.Lines(data) {
		if s.notMultipart {
			return
		}
		s.line = append(s.line, line[:min(len(line), maxPartHeaderBytes-len(s.line))]...)
		if line[len(line)-1] == '\n' {
			s.endLine()
		}
	}
}

func (s *multipartScanner) endLine() {
	if !s.pastFirstLine {
		s.pastFirstLine = true
		s.notMultipart = !bytes.HasPrefix(s.line, []byte("--"))
	} else if match := partNameHeader.FindSubmatch(s.line); match != nil && s.option == "" {
		s.option = findOption(formOptions, string(match[1]))
	}
	s.line = s.line[:0]
}
