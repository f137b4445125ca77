package main

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/prometheus/client_golang/prometheus"
)

// release is set by the Makefile and the Dockerfile.
var release string

// version identifies the build. Without release, it is the tag or commit that the Go toolchain recorded.
var version = cmp.Or(release, getModuleVersion())

func getModuleVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

func newBuildInfoMetric() prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name:        "terse_build_info",
		Help:        "Always 1. The version label has the node's version.",
		ConstLabels: prometheus.Labels{"version": version},
	}, func() float64 { return 1 })
}

type versionCommand struct{}

func (versionCommand) Run(con *console) error {
	return con.printLine("terse %s (%s, %s/%s)", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
