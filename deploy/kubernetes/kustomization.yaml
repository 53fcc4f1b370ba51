apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - storage.yaml
  - dask.yaml
  - server.yaml
images:
  - name: covec
    newName: covec # your registry's name for the image
    newTag: 0.2.0
