// Package web serves the HTML pages: the app, paste pages and notices.
//
// The server renders a page's layout from templates/, and a JavaScript module in
// assets/ fills it from the API. There is no build step. Templates and assets are
// loaded on first use, so they add nothing to a command's start-up time.
package web

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"html/template"
	"io/fs"
	"path"
	"strings"
	"sync"
	"unicode/utf8"

	"terse/internal/problem"
)

// AssetPath is the URL prefix of assets. Version, a slash and the asset's name follow it.
const AssetPath = "/-/assets/"

// ContentSecurityPolicy is the Content-Security-Policy of the app and of pastes. Trusted Types
// make it an error for any script to turn a string into markup.
const ContentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self' data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed assets templates
var embeddedFiles embed.FS

// An Asset is a static file that pages refer to.
type Asset struct {
	ContentType      string
	Content, Gzipped []byte
}

var contentTypes = map[string]string{
	".css": "text/css; charset=utf-8",
	".js":  "text/javascript; charset=utf-8",
	".svg": "image/svg+xml",
}

// versionHashSize, in bytes, only has to distinguish one release's assets from another's.
const versionHashSize = 6

// loadAssets ignores errors, because it reads embedded files and writes to memory.
var loadAssets = sync.OnceValues(func() (assetsByName map[string]Asset, version string) {
	assetsByName = map[string]Asset{}
	hash := sha256.New()
	compressor := gzip.NewWriter(nil)
	names, _ := fs.Glob(embeddedFiles, "assets/*")
	for _, name := range names {
		content, _ := embeddedFiles.ReadFile(name)
		var compressed bytes.Buffer
		compressor.Reset(&compressed)
		_, _ = compressor.Write(content)
		_ = compressor.Close()
		hash.Write(content)
		assetsByName[path.Base(name)] = Asset{
			ContentType: contentTypes[path.Ext(name)],
			Content:     content,
			Gzipped:     compressed.Bytes(),
		}
	}
	return assetsByName, hex.EncodeToString(hash.Sum(nil)[:versionHashSize])
})

// GetAssetVersion returns a hash of all assets. They share one version, so that modules
// can import each other by relative names.
func GetAssetVersion() string {
	_, version := loadAssets()
	return version
}

// FindAsset returns the asset with the given file name.
func FindAsset(name string) (Asset, error) {
	assetsByName, _ := loadAssets()
	if asset, found := assetsByName[name]; found {
		return asset, nil
	}
	return Asset{}, problem.New(problem.NotFound, "there is nothing at this path")
}

// newTemplateLoader returns a function that parses the named files on its first
// call. The first file is the root template.
func newTemplateLoader(names ...string) func() *template.Template {
	return sync.OnceValue(func() *template.Template {
		directory, _ := fs.Sub(embeddedFiles, "templates")
		return template.Must(template.New(names[0]).Funcs(template.FuncMap{
			"getAssetURL":    func(name string) string { return AssetPath + GetAssetVersion() + "/" + name },
			"formatSentence": formatSentence,
		}).ParseFS(directory, names...))
	})
}

// formatSentence capitalizes text and appends a period.
func formatSentence(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return strings.ToUpper(text[:size]) + text[size:] + "."
}
