package main

import (
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/sgdsweep/sgdsweep/coordinator"
)

//go:embed slurm/*.sh
var scripts embed.FS

// slurmScript is the script of that name, which runs a command on an output folder.
func slurmScript(name, dir string, command []string) string {
	text := fmt.Sprintf("#!/bin/bash\ncommand=(%s)\ndir=%s\nposted=$dir/%s\nrecord=$dir/%s\n",
		shellescape.QuoteCommand(command), shellescape.Quote(dir), coordinator.StatusFile, recordPrefix)
	for _, piece := range []string{"slurm/common.sh", name} {
		content, err := scripts.ReadFile(piece)
		cobra.CheckErr(err)
		text += "\n" + string(content)
	}
	return text
}

type slurmJob struct {
	options, argument []string
	script            string
}

func (j slurmJob) command(script string) []string {
	return slices.Concat([]string{"sbatch"}, j.options, []string{script}, j.argument)
}

// String is the script, with the command that submits it as a comment after its first line.
func (j slurmJob) String() string {
	command := strings.ReplaceAll(shellescape.QuoteCommand(j.command("SCRIPT")), "\n", "\n# ")
	return strings.Replace(j.script, "\n", "\n# "+command+"\n", 1)
}

// jobID is a job's number, and its cluster if sbatch named one.
type jobID struct{ number, cluster string }

// where returns the options that take a Slurm command to the job's cluster.
func (id jobID) where() []string {
	if id.cluster == "" {
		return nil
	}
	return []string{"--clusters=" + id.cluster}
}

// command is squeue or scancel for the job's cluster, without the user's defaults, which could hide the job.
func (id jobID) command(name string, args ...string) *exec.Cmd {
	c := exec.Command(name, append(id.where(), args...)...)
	defaults := strings.ToUpper(name) + "_"
	c.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, defaults) })
	return c
}

func (id jobID) cancel() error { return id.command("scancel", id.number).Run() }

// runs reports whether Slurm knows the job as one of that script.
func (id jobID) runs(script string) bool {
	out, err := id.command("squeue", "--noheader", "--all", "--states=all", "--format=%o", "--jobs="+id.number).Output()
	return err == nil && strings.Contains(string(out), script)
}

// jobLine matches what sbatch says of a job, with --parsable or, where a site's wrapper drops that, without.
var jobLine = regexp.MustCompile(`(?m)^(?:Submitted batch job )?(\d+)(?:(?:;| on cluster )(\S+))?[ \t\r]*$\n?`)

// findJob parts the output of sbatch into the script's job and the banner that some sites print around it.
// If several lines could be the job, Slurm is asked which is.
func findJob(out, script string) (id jobID, banner string, found bool) {
	lines := jobLine.FindAllStringSubmatch(out, -1)
	for _, line := range lines {
		id = jobID{number: line[1], cluster: line[2]}
		if len(lines) == 1 || id.runs(script) {
			banner = strings.Replace("\n"+out, "\n"+line[0], "\n", 1)
			return id, strings.TrimSpace(banner), true
		}
	}
	return jobID{}, "", false
}

func (j slurmJob) submit(script string) (jobID, error) {
	words := j.command(script)
	sbatch := exec.Command(words[0], words[1:]...)
	sbatch.Stderr = stderr
	out, err := sbatch.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return jobID{}, fmt.Errorf("%w; run this on a login node, or use --print", err)
	} else if err != nil {
		fmt.Fprint(stderr, string(out))
		return jobID{}, fmt.Errorf("sbatch refused %s (%w); "+
			"check the options, and that --workers is within the cluster's MaxArraySize", filepath.Base(script), err)
	}
	id, banner, found := findJob(string(out), script)
	if !found {
		return jobID{}, fmt.Errorf("sbatch printed %q for %s, with no job's number; "+
			"see with squeue whether it is queued, and cancel it there", out, filepath.Base(script))
	}
	if banner != "" {
		fmt.Fprintln(stderr, banner)
	}
	return id, nil
}
