package tests

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/testutil/kubetest"
)

// deafKubectl runs the real one, which comes later on PATH, and loses the answer to a create.
const deafKubectl = `#!/bin/sh
PATH=${PATH#*:} kubectl "$@" || exit
case "$*" in *" create "*) echo "error: unexpected EOF"; exit 1 ;; esac
`

func TestKubernetes(t *testing.T) {
	t.Parallel()
	const granter = "countersign"
	cluster := kubetest.Start(t, granter, requesterAddress)
	admin := func(t *testing.T, args string) printed {
		t.Helper()
		out, err := cluster.Kubectl(kubetest.Admin, append(strings.Fields(args), "--warnings-as-errors")...)
		if err != nil {
			t.Fatalf("kubectl %s: %v\n%s", args, err, out)
		}
		return printed(out)
	}

	t.Run("the recipe binds a role for a while", func(t *testing.T) {
		admin(t, "create namespace shop")
		admin(t, "create namespace vault")
		admin(t, "apply -f "+recipes+"/kubernetes-role/setup.yaml")
		admin(t, "-n shop create rolebinding countersign-granter --clusterrole=countersign-granter --user="+granter)
		front := t.TempDir() // of the server's PATH
		s := recipeSite(t, "kubernetes-role", "RECIPES_KUBECONFIG="+cluster.Kubeconfig(granter), "PATH="+front+":"+os.Getenv("PATH"))
		const ask, write, read = "kubernetes_role reason=incident ", "-n shop create configmap note --dry-run=server", "-n shop get pods"
		can := func(user, args string) bool {
			out, err := cluster.Kubectl(user, strings.Fields(args)...)
			if err != nil {
				wantText(t, printed(out), "forbidden")
			}
			return err == nil
		}
		if can(requesterAddress, read) || can(granter, read) || can(granter, "-n shop create rolebinding more --clusterrole=admin --user="+granter) {
			t.Fatal("somebody has too many rights from the start")
		}

		// A second grant takes over from the first, and leaves a lasting binding alone.
		first := s.approved(ask + "namespace=shop role=edit for=15m")
		s.requester.hears(first, "Succeeded", requesterAddress+" has the role edit in shop.")
		s.eventually("the binding to count", func() bool { return can(requesterAddress, write) })
		admin(t, "-n shop create rolebinding lasting --clusterrole=view --user="+requesterAddress)
		second := s.approved(ask + "namespace=shop role=edit for=8h")
		s.bystander.sees(first, "Superseded by "+second)
		if !can(requesterAddress, write) || can(requesterAddress, "-n vault get pods") {
			t.Fatal("the grant does not hold, or holds in another namespace")
		}
		s.timeIsUp(second)
		s.requester.hears(second, "Reverted")
		s.eventually("the binding's end to count", func() bool { return !can(requesterAddress, write) })
		if !can(requesterAddress, read) {
			t.Error("the lasting binding is gone")
		}

		// A revert copes with a binding that somebody has deleted.
		id := s.approved(ask + "namespace=shop role=view")
		s.requester.hears(id, "Succeeded")
		admin(t, "-n shop delete rolebinding countersign:view:"+requesterAddress)
		s.timeIsUp(id)
		s.requester.hears(id, "Reverted")

		// A binding is reverted even if kubectl never heard that it was made.
		check(t, os.WriteFile(filepath.Join(front, "kubectl"), []byte(deafKubectl), 0o700))
		id = s.approved(ask + "namespace=shop role=edit")
		s.requester.hears(id, saysOutcomeUnknown)
		admin(t, "-n shop get rolebinding countersign:edit:"+requesterAddress)
		s.timeIsUp(id)
		s.bystander.sees(id, "Reverted")
		check(t, os.Remove(filepath.Join(front, "kubectl")))

		// The cluster decides which namespaces and roles can be asked for.
		s.requester.hears(s.approved(ask+"namespace=vault role=view"), "Failed", "forbidden")
		admin(t, `patch clusterrole countersign-granter --type=json -p [{"op":"remove","path":"/rules/1"}]`)
		s.requester.hears(s.approved(ask+"namespace=shop role=edit"), "Failed", "forbidden")
		wantAbsent(t, admin(t, "get rolebindings --all-namespaces"), "countersign:")
	})

	t.Run("the deployment's pods meet the restricted standard", func(t *testing.T) {
		admin(t, "create namespace countersign")
		admin(t, "label namespace countersign pod-security.kubernetes.io/enforce=restricted pod-security.kubernetes.io/warn=restricted")
		admin(t, "apply --validate=strict -k ../deploy/kubernetes")
		admin(t, "-n countersign wait --timeout=90s --for=jsonpath={.status.replicas}=2 deployment/countersign")
		admin(t, "-n countersign wait --timeout=90s --for=jsonpath={.status.expectedPods}=2 poddisruptionbudget/countersign")
	})
}
