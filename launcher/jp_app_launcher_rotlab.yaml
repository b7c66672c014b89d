# jupyter-app-launcher reads this from share/jupyter/jupyter_app_launcher, where the wheel puts it.
- title: rotlab viewer
  description: Mark one object in an image and find every other, at any angle
  type: notebook
  source: rotlab-viewer.ipynb
  icon: rotlab.svg
  catalog: rotlab  # under Notebook, JupyterLab shows only the icons of kernels
