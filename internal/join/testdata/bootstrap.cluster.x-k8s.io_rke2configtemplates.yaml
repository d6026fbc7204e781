# A stand-in for the RKE2 provider's CRD. It admits only the fields that we write, with their types in release 0.25.0.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: rke2configtemplates.bootstrap.cluster.x-k8s.io}
spec:
  group: bootstrap.cluster.x-k8s.io
  names: {kind: RKE2ConfigTemplate, plural: rke2configtemplates}
  scope: Namespaced
  versions:
    - name: v1beta2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [template]
              properties:
                template:
                  type: object
                  required: [spec]
                  properties:
                    spec:
                      type: object
                      properties:
                        preRKE2Commands: &texts {type: array, items: &text {type: string}}
                        files:
                          type: array
                          items: {type: object, required: [path], properties: {path: *text, content: *text, permissions: *text}}
                        agentConfig:
                          type: object
                          properties:
                            nodeLabels: *texts
                            nodeTaints: *texts
                            kubelet: {type: object, properties: {extraArgs: *texts}}
                            additionalUserData: {type: object, properties: {config: *text}}
