package main

import (
	"cmp"
	"errors"
	"os"
	"strings"
	"time"

	"terse/internal/certificate"
	"terse/internal/config"
)

type configCommand struct {
	Check configCheckCommand `cmd:"" help:"Validate a config file, with the environment, without starting."`
}

type configCheckCommand struct {
	Config string `placeholder:"FILE" help:"The file (default: TERSE_CONFIG)."`
}

func (c configCheckCommand) Run(con *console) error {
	settings, err := config.Load(c.Config, con.env, config.Overrides{})
	if err := errors.Join(checkVariables(con), err); err != nil {
		return err
	}
	if settings.File == "" {
		return errors.New("name the file to check with --config or TERSE_CONFIG")
	}
	rows := [][]string{
		{settings.File + " is valid."},
		{"Listen", settings.Listen},
		{"Base URL", cmp.Or(settings.BaseURL, "from the port that is chosen")},
		{"Data", settings.Data},
	}
	if settings.TLS.Enabled() {
		summary, err := checkCertificate(settings.TLS)
		if err != nil {
			return err
		}
		rows = append(rows, []string{"Certificate", summary})
	}
	for _, spec := range settings.Shards {
		location := spec.Path
		if spec.Cassandra != nil {
			location = "keyspace " + spec.Cassandra.Keyspace + " on " + strings.Join(spec.Cassandra.Hosts, ", ")
		}
		rows = append(rows, []string{"Shard " + spec.Name, location})
	}
	return con.printTable(rows)
}

// checkVariables returns an error for each unknown TERSE_* variable that resembles a valid one.
// Any other unknown variable gets only a warning, since a deployment script may define it.
func checkVariables(con *console) error {
	var misspellings []error
	for _, variable := range config.FindUnknownVariables(os.Environ()) {
		if variable.Suggestion == "" {
			con.printNotice("Warning: %s.", variable)
		} else {
			misspellings = append(misspellings, errors.New(variable.String()))
		}
	}
	return errors.Join(misspellings...)
}

func checkCertificate(files certificate.Files) (summary string, err error) {
	pair, err := files.Load()
	if err == nil {
		err = files.CheckDates(pair)
	}
	if err != nil {
		return "", err
	}
	leaf := pair.Leaf
	names := leaf.DNSNames
	for _, address := range leaf.IPAddresses {
		names = append(names, address.String())
	}
	return "for " + cmp.Or(strings.Join(names, ", "), "no host") + ", until " + leaf.NotAfter.Format(time.RFC3339), nil
}
