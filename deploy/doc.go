// Package deploy holds the files that an operator installs, which
// docs/deploy.md explains. Its tests check that they are consistent with the code.
package deploy
