# Binder's own images stop at Python 3.14, so this one starts from Python's.
FROM python:3.15-slim

# The wheel of rasterio expects to find this library.
RUN apt-get update && apt-get install -y --no-install-recommends libexpat1 && rm -rf /var/lib/apt/lists/*

ARG NB_USER=jovyan
ARG NB_UID=1000
RUN useradd --create-home --uid "$NB_UID" "$NB_USER"
ENV HOME=/home/$NB_USER PATH=/home/$NB_USER/.local/bin:$PATH
COPY --chown=$NB_UID . $HOME
WORKDIR $HOME
USER $NB_USER

RUN pip install --user --no-cache-dir --requirement binder/requirements.txt && sh binder/postBuild
ENTRYPOINT ["sh", "binder/start"]
CMD ["jupyter", "lab", "--ip=0.0.0.0"]
