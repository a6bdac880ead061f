//go:build unix

package main

import (
	"debug/buildinfo"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

func TestNoticesCoverAllThatIsLinked(t *testing.T) {
	script := exec.Command("../../.ci/notices", runtime.GOOS)
	script.Stderr = os.Stderr
	notices := string(must(script.Output()))
	want := []string{
		"======== Go go1.", "Stephen L. Moshier", "The FreeType Project LICENSE",
		"SIL OPEN FONT LICENSE", "Bitstream Vera", "Bigelow & Holmes",
	}
	for _, module := range must(buildinfo.ReadFile(binary)).Deps {
		want = append(want, "======== "+module.Path+" "+module.Version+": ")
	}
	for _, text := range want {
		if !strings.Contains(notices, text) {
			t.Errorf("the notices lack %q", text)
		}
	}
}
