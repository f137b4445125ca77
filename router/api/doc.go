// Package api holds the handlers of /v1 and /pastes.
//
// Each handler group is a struct of the services that it calls, and lists its
// routes in Routes. A handler parses its input, makes one service call, and
// writes the response or returns the error. The services check permissions.
package api
