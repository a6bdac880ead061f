package main

import (
	"errors"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
)

// manifest is what these tests need of a Kubernetes object.
type manifest struct {
	Kind     string
	Metadata struct{ Name string }
	Spec     struct {
		podSpec      `yaml:",inline"`
		Suspend      bool
		Parallelism  int
		BackoffLimit int `yaml:"backoffLimit"`
		Template     struct{ Spec podSpec }
	}
}

type podSpec struct {
	SecurityContext struct {
		FSGroup int `yaml:"fsGroup"`
	} `yaml:"securityContext"`
	Containers []struct {
		Args         []string
		VolumeMounts []struct {
			ReadOnly bool `yaml:"readOnly"`
		} `yaml:"volumeMounts"`
	}
}

// readManifests returns the objects of a file in examples/kubernetes, by kind/name.
func readManifests(file string) map[string]manifest {
	decoder := yaml.NewDecoder(strings.NewReader(string(must(os.ReadFile("../../examples/kubernetes/" + file)))))
	objects := map[string]manifest{}
	for {
		var object manifest
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		must(0, err)
		objects[object.Kind+"/"+object.Metadata.Name] = object
	}
}

func TestManifestsLetDataArriveBeforeAJobStarts(t *testing.T) {
	for file, claim := range map[string]string{"volume.yaml": "sgdsweep-data", "parts-volume.yaml": "sgdsweep-parts"} {
		objects := readManifests(file)
		if _, ok := objects["PersistentVolumeClaim/"+claim]; !ok || len(objects) != 1 {
			t.Errorf("%s must make the claim %s and nothing else: %+v", file, claim, objects)
		}
	}
	pod := readManifests("fetch.yaml")["Pod/sgdsweep-fetch"].Spec
	if pod.Containers[0].VolumeMounts[0].ReadOnly || pod.SecurityContext.FSGroup == 0 {
		t.Errorf("the pod cannot write to a new volume: %+v", pod)
	}
}

func TestManifestsLetWorkersOutlastTheWaitForACoordinator(t *testing.T) {
	manual := must(os.ReadFile("../../docs/clusters.md"))
	timeout := regexp.MustCompile(`status\.ready.* --timeout=(\S+) job/sgdsweep-coordinator`).FindSubmatch(manual)
	promised := must(time.ParseDuration(string(timeout[1])))

	workers := readManifests("coordinator.yaml")["Job/sgdsweep-workers"].Spec
	if !workers.Suspend {
		t.Error("the workers start before the coordinator, and may take the room that it needs")
	}
	args := workers.Template.Spec.Containers[0].Args
	flags := workerCommand().Flags()
	must(0, flags.Parse(args))
	rounds := (workers.BackoffLimit + 1) / workers.Parallelism
	if lasts := time.Duration(rounds) * must(flags.GetDuration("wait")); lasts <= promised {
		t.Errorf("the workers' job fails after %v, and the manual waits %v for a coordinator", lasts, promised)
	}
}
