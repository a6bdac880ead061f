//go:build cluster && linux

package main

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

func freeAddress() (address, port string) {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	must(0, l.Close())
	return l.Addr().String(), fmt.Sprint(l.Addr().(*net.TCPAddr).Port)
}

// startAPIServer starts a real kube-apiserver and etcd on loopback, and makes bin/kubectl their client.
// Its exec and cp, which need a kubelet, take the lab's folder for the pod's root.
func startAPIServer(l lab) {
	etcd, _ := freeAddress()
	peer, _ := freeAddress()
	api, port := freeAddress()
	l.spawn("etcd", "--data-dir=etcd", "--listen-client-urls=http://"+etcd,
		"--advertise-client-urls=http://"+etcd, "--listen-peer-urls=http://"+peer)
	l.write("tokens.csv", "secret,admin,1,system:masters\n")
	// Any key will do for signing, and a run's folder has one.
	l.spawn("kube-apiserver", "--etcd-servers=http://"+etcd, "--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1", "--secure-port="+port,
		"--endpoint-reconciler-type=none", "--cert-dir=certs", "--token-auth-file=tokens.csv",
		"--service-account-issuer=https://localhost",
		"--service-account-key-file=want/identity.pem", "--service-account-signing-key-file=want/identity.pem")
	l.fake("kubectl", `case $1 in
exec) "$4" ".$5" ;;
cp) cp -r "./${2#*:}" "./${3#*:}" ;;
*) exec `+must(exec.LookPath("kubectl"))+` --kubeconfig=/dev/null --cache-dir=cache --server=https://`+api+
		` --token=secret --insecure-skip-tls-verify "$@" ;;
esac`)
	l.await("the API server", func() bool {
		return string(finished(l.spawn("bin/kubectl", "get", "--raw=/readyz"))) == "ok"
	})
}

// This types the manual's commands. There is no kubelet, so each pod's command, as the API server returns
// it, runs as a local process, and the test sets the states. It needs etcd, kube-apiserver and kubectl on PATH.
func TestClusterKubernetesRecipe(t *testing.T) {
	l := newLab(t)
	const sweep = "{experiment: risk, data: {file: %s, target: y}, grid: {eta: [0.01, 0.02], t: [10, 2000000]}}"
	l.write("housing.csv", "a,b,y\n1,0,1\n0,1,2\n1,1,2\n2,1,5\n")
	l.write("local.yaml", fmt.Sprintf(sweep, "housing.csv"))
	l.write("study.yaml", fmt.Sprintf(sweep, l.path("data/housing.csv")))
	l.ok("run", "local.yaml", "--out", "want", "--listen", "127.0.0.1:0") // so that it keeps its key
	startAPIServer(l)
	kubectl := func(args ...string) string { return l.tool("bin/kubectl", args...) }
	kubectl("create", "serviceaccount", "default")
	must(0, os.Symlink(must(filepath.Abs("../../examples")), l.path("examples")))
	for _, mount := range []string{"sweep", "data", "join"} {
		must(0, os.Mkdir(l.path(mount), 0o777))
	}
	manual := string(must(os.ReadFile("../../docs/clusters.md")))
	recipes := regexp.MustCompile("(?s)```sh\n(kubectl .*?)```").FindAllStringSubmatch(manual, -1)
	follow := func(i int) *process { return l.with(l.fakePath()).spawn("sh", "-c", recipes[i][1]) }
	awaitObject := func(name string) {
		l.await(name, func() bool { return len(finished(l.spawn("bin/kubectl", "get", name))) > 0 })
	}
	setStatus := func(name, status string) {
		awaitObject(name)
		kubectl("patch", name, "--subresource=status", "--type=merge", "-p", `{"status": {`+status+`}}`)
	}
	pods := func(name string) (started []*process) {
		awaitObject(name)
		var job struct {
			Spec struct {
				Parallelism int
				Template    struct {
					Spec struct {
						Containers []struct{ Command, Args []string }
					}
				}
			}
		}
		must(0, json.Unmarshal([]byte(kubectl("get", name, "-o=json")), &job))
		c := job.Spec.Template.Spec.Containers[0]
		words := c.Command
		if words == nil {
			words = []string{binary}
		}
		// Mounts become folders, and the Service becomes loopback.
		for _, arg := range c.Args {
			if local, ok := map[string]string{":7070": "127.0.0.1:0", "sgdsweep": "127.0.0.1"}[arg]; ok {
				arg = local
			} else if strings.HasPrefix(arg, "/") {
				arg = l.path(arg)
			}
			words = append(words, arg)
		}
		for index := range job.Spec.Parallelism {
			env := []string{
				fmt.Sprint("JOB_COMPLETION_INDEX=", index), "PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH"),
			}
			started = append(started, lab{t, l.path("data"), env}.spawn(words[0], words[1:]...))
		}
		return started
	}
	complete := func(job string, pods []*process) {
		for _, p := range pods {
			p.exit(0)
		}
		setStatus(job, `"active": 0, "ready": 0, "startTime": "2020-01-01T00:00:00Z", `+
			`"completionTime": "2020-01-02T00:00:00Z", "conditions": `+
			`[{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]`)
	}
	fetch := func(recipe *process, claim, dir string) {
		awaitObject("pod/sgdsweep-fetch")
		if pod := kubectl("get", "pod/sgdsweep-fetch", "-o=yaml"); !strings.Contains(pod, "claimName: "+claim) {
			t.Errorf("the pod does not mount %s:\n%s", claim, pod)
		}
		setStatus("pod/sgdsweep-fetch", `"conditions": [{"type": "Ready", "status": "True"}]`)
		recipe.exit(0)
		l.same(dir, "want")
	}

	awaitResumed := func(job string) {
		l.await(job+" to be resumed", func() bool {
			return kubectl("get", job, "-o=jsonpath={.spec.suspend}") == "false"
		})
	}

	follow(0).exit(0)
	recipe := follow(1)
	setStatus("pod/sgdsweep-fetch", `"conditions": [{"type": "Ready", "status": "True"}]`)
	recipe.exit(0)

	recipe = follow(2)
	time.Sleep(35 * time.Second) // longer than "kubectl wait" waits by default
	l.write("sweep/study.yaml", kubectl("get", "configmap", "sgdsweep-sweep", `-o=jsonpath={.data.study\.yaml}`))
	running := pods("job/sgdsweep-coordinator")
	l.await("the coordinator", func() bool { return l.status("data/study").State == "running" })
	setStatus("job/sgdsweep-coordinator", `"active": 1, "ready": 1`)
	recipe.exit(0)
	l.write("join/join.json", string(must(base64.StdEncoding.DecodeString(
		kubectl("get", "secret", "sgdsweep-join", `-o=jsonpath={.data.join\.json}`)))))
	awaitResumed("job/sgdsweep-workers")
	running = append(running, pods("job/sgdsweep-workers")...)
	recipe = follow(3)
	complete("job/sgdsweep-coordinator", running)
	fetch(recipe, "sgdsweep-data", "study")

	recipe = follow(4)
	complete("job/sgdsweep-parts", pods("job/sgdsweep-parts"))
	awaitResumed("job/sgdsweep-merge")
	complete("job/sgdsweep-merge", pods("job/sgdsweep-merge"))
	fetch(recipe, "sgdsweep-parts", "study-from-parts")
}
