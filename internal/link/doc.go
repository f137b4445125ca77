// Package link creates, edits, lists and resolves short links.
//
// Start with create.go, resolve.go (a redirect) and edit.go. admit.go checks visits to
// strict links, which have a password or a click limit. postings.go explains how links
// are indexed. Package record (internal/link/internal/record) defines how they are
// stored, and in name.go the terms name, generation and subject.
//
// Methods of Service that take or return types of package record are the
// record-level operations that package transfer builds import and export on.
package link
