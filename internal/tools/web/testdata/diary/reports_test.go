package main

import (
	"os"
	"testing"

	"github.com/reprise/reprise/gametest"
)

func TestReports(t *testing.T) { gametest.VerifyLogs(t, game, os.Getenv("REPORTS")) }
